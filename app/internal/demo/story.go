package demo

import (
	"strings"

	"github.com/submit-queue/submit-queue/app/internal/demo/stage"
)

// An act is a few pull requests that are approved together.
type act struct {
	title, intro string
	pulls        []stage.Proposal
	// steps are what people do to get them queued. With none, the reviewer labels them all.
	steps []step
	// flaky makes its first sound run fail.
	flaky bool
	// culprits are the branches of which the queue must eject exactly one. All else must merge.
	culprits []string
}

// story gives the acts of the demo. Its pull requests are numbered in this order, from 1.
func story() []act {
	return []act{{
		title: "Good pull requests share their runs",
		intro: "A reviewer labels five pull requests lgtm and approved.",
		pulls: []stage.Proposal{
			feature(stage.Writer, "discount", "Add percentage discounts", `echo $(($1 - $1 * $2 / 100))`, "900 discount 1000 10",
				"Marketing wants 10% off for the spring sale. Discounts round in the shop's favour."),
			feature(stage.Admin, "dollars", "Show prices in dollars and cents", `printf '%d.%02d\n' $(($1 / 100)) $(($1 % 100))`, "12.05 dollars 1205",
				"Customers kept reading cents as dollars."),
			feature(stage.Writer, "gift_wrap", "Offer gift wrapping", `echo $(($1 + 300))`, "1300 gift_wrap 1000",
				"A flat three dollars for each order."),
			feature(stage.Admin, "in_stock", "Refuse orders that exceed the stock", `[ "$1" -le "$2" ] && echo yes || echo no`, "no in_stock 5 4",
				"We sold nine of the last four sprockets."),
			feature(stage.Writer, "points", "Award loyalty points", `echo $(($1 / 100))`, "12 points 1250",
				"One point for each whole dollar."),
		},
	}, {
		title: "A broken pull request is found",
		intro: "Four more. One of them breaks a test that only the queue runs.",
		pulls: []stage.Proposal{
			feature(stage.Admin, "refund", "Refund returned widgets", `echo $((0 - $(price "$1")))`, "-500 refund 2",
				"A refund is a negative line on the next invoice."),
			{
				Author: stage.Writer, Branch: "faster-tax", Title: "Simplify the tax calculation", Body: "No change in behaviour.",
				Files: map[string]string{"lib/tax.sh": "tax() { echo $(($1 / 20)); }\n"},
			},
			feature(stage.Admin, "invoice_id", "Number the invoices", `printf 'INV-%04d\n' "$1"`, "INV-0042 invoice_id 42",
				"The auditors asked for it."),
			feature(stage.Writer, "boxes", "Pack twelve widgets to a box", `echo $((($1 + 11) / 12))`, "2 boxes 13",
				"The warehouse needs the count for its labels."),
		},
		culprits: []string{"faster-tax"},
	}, {
		title: "Two that pass alone, but not together",
		intro: "One renames a function, and the other calls it. Git sees no conflict.",
		pulls: []stage.Proposal{
			{
				Author: stage.Admin, Branch: "shipping", Title: "Rename postage to shipping", Body: "Not everything goes by post any more.",
				Files: map[string]string{"lib/postage.sh": "shipping() { echo 495; }\n", "test/postage.sh": "expect 495 shipping\n"},
			},
			feature(stage.Writer, "express", "Add express delivery at double postage", `cost=$(postage) && echo $((cost * 2))`, "990 express",
				"It arrives the next day."),
		},
		culprits: []string{"shipping", "express"},
	}, {
		title: "A flaky run blames nobody",
		intro: "The last one is fine, but a server that the tests call is briefly down.",
		pulls: []stage.Proposal{
			feature(stage.Writer, "tracking", "Link to the parcel's tracking page", `echo "/track/$1"`, "/track/77 tracking 77",
				"It goes in the confirmation mail."),
		},
		flaky: true,
	}}
}

// feature proposes one new function with its test, whose line is what it must print and then the call.
func feature(author, name, title, code, test, body string) stage.Proposal {
	return stage.Proposal{
		Author: author, Branch: strings.ReplaceAll(name, "_", "-"), Title: title, Body: body,
		Files: map[string]string{
			"lib/" + name + ".sh":  name + "() { " + code + "; }\n",
			"test/" + name + ".sh": "expect " + test + "\n",
		},
	}
}
