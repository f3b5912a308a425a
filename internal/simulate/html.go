package simulate

import (
	_ "embed" // for the template
	"html/template"
	"io"
)

//go:embed report.html
var reportHTML string

var reportTemplate = template.Must(template.New("report").Parse(reportHTML))

type htmlPage struct {
	Columns, Notes []string
	Sections       []htmlSection
}

type htmlSection struct {
	Name, Description string
	Findings          []string
	Charts            []htmlChart
	Rows              []htmlRow
}

type htmlRow struct {
	Label     string
	Cells     []string
	Highlight bool
}

type htmlChart struct {
	Title  string
	Height int
	Bars   []htmlBar
}

type htmlBar struct {
	Label, Value string
	Y            int
	Width        float64
	Highlight    bool
}

// WriteHTML writes the report as one page with charts, which needs no script and no other file.
func (r Report) WriteHTML(out io.Writer) error {
	page := htmlPage{Notes: r.notes()}
	for _, c := range columns {
		page.Columns = append(page.Columns, c.title)
	}
	for _, s := range r.Sections {
		section := htmlSection{Name: s.Workload.Name, Description: s.description(), Findings: s.findings()}
		for _, result := range s.Results {
			row := htmlRow{Label: s.label(result), Highlight: s.highlights(result)}
			for _, c := range columns {
				row.Cells = append(row.Cells, c.text(result))
			}
			section.Rows = append(section.Rows, row)
		}
		for _, c := range columns {
			if c.chart != "" {
				section.Charts = append(section.Charts, s.chart(c))
			}
		}
		page.Sections = append(page.Sections, section)
	}
	return reportTemplate.Execute(out, page)
}

func (s Section) highlights(r Result) bool {
	if s.BySlots {
		return r == s.enough()
	}
	return r.Strategy == Planner
}

func (s Section) chart(c column) htmlChart {
	const pitch, widest = 24, 170 // in the units of the template's viewBox
	most := 0.0
	for _, r := range s.Results {
		most = max(most, c.value(r))
	}
	chart := htmlChart{Title: c.chart, Height: pitch * len(s.Results)}
	for i, r := range s.Results {
		bar := htmlBar{Label: s.label(r), Value: c.text(r), Y: i * pitch, Highlight: s.highlights(r)}
		if most > 0 {
			bar.Width = widest * c.value(r) / most
		}
		chart.Bars = append(chart.Bars, bar)
	}
	return chart
}
