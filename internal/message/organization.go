package message

import "github.com/submit-queue/submit-queue/internal/state"

// organizationFile names the organization's rules file in a sentence.
const organizationFile = "`.github/submit-queue-org.yaml` in the repository `.github`"

// OrganizationNotes tells of an organization's rules that are invalid or out of reach.
func OrganizationNotes(inherited state.Inherited) []Reason {
	switch {
	case inherited.Gone:
		return []Reason{{
			Kind: "organization_gone", Brief: "the organization's rules are out of reach",
			Text: "The App no longer reaches " + organizationFile + ", so the rules that it last had hold. Give the App that repository again.",
		}}
	case inherited.Invalid:
		text := organizationFile + " is invalid"
		if !inherited.NeverValid {
			text += ", so the organization's last good rules hold"
		}
		if inherited.Error != "" {
			text += ": " + Code(inherited.Error) + "."
		} else {
			text += ". `submit-queue check-config` tells those who can read it why."
		}
		return []Reason{{Kind: "invalid_organization_rules", Brief: "the organization's rules file is invalid", Text: text}}
	default:
		return nil
	}
}
