package message

import "github.com/submit-queue/submit-queue/internal/state"

// organizationFile names the organization's rules file in a sentence.
const organizationFile = "`.github/submit-queue-org.yaml` in the repository `.github`"

// organizationNotes tells of an organization's rules that are invalid or out of reach.
func organizationNotes(inherited state.Inherited) []Reason {
	switch {
	case inherited.Gone:
		return []Reason{because("the organization's rules are out of reach", "The App no longer reaches "+organizationFile+", so the rules that it last had hold.",
			can(PartyOrganization, ActionSettings, "give the App that repository again")).of("organization_gone", "")}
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
		return []Reason{because("the organization's rules file is invalid", text, can(PartyOrganization, ActionRules, "mend it")).of("invalid_organization_rules", "")}
	default:
		return nil
	}
}
