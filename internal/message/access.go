package message

import "time"

// AccessUnconfirmed tells the reader of a page that is shown while GitHub cannot confirm their access.
func AccessUnconfirmed(last time.Time) Reason {
	return unconfirmed("It last confirmed your access at " + Clock(last) + ", so you can read these pages for an hour from then. The buttons work again once it answers.")
}

// ListUnconfirmed tells the reader of the overview why it may leave out some repositories.
func ListUnconfirmed() Reason {
	return unconfirmed("A private repository is listed only if your access to it was confirmed within the last hour.")
}

func unconfirmed(text string) Reason {
	return because("GitHub is not answering", text).of("access_unconfirmed", "")
}
