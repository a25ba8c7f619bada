package render

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"unicode/utf8"
)

const (
	// batchRows is how many rows are measured before any is written. Later
	// batches can only widen a column.
	batchRows = 20_000
	// maxPadding keeps one long cell from stretching every other row.
	maxPadding = 60
)

// Table writes aligned columns, and holds only a batch of rows at a time.
type Table struct {
	out           *bufio.Writer
	widths        []int
	cells         []string
	colour        bool
	stateColumn   int  // the column named STATE, or -1
	headerPending bool // the first row in cells is the header
}

// NewTable starts a table, with or without its header.
func NewTable(w io.Writer, header bool, columns ...string) *Table {
	t := &Table{
		out:           bufio.NewWriterSize(w, 64<<10),
		widths:        make([]int, len(columns)),
		colour:        wantsColour(w),
		stateColumn:   slices.Index(columns, "STATE"),
		headerPending: header,
	}
	if header {
		t.Row(columns...)
	}
	return t
}

// Row adds one cell for each column. An empty one shows as "-", so that the
// columns can be counted.
func (t *Table) Row(cells ...string) {
	for column, cell := range cells {
		cell = cmp.Or(Safe(cell), "-")
		t.widths[column] = max(t.widths[column], min(utf8.RuneCountInString(cell), maxPadding))
		t.cells = append(t.cells, cell)
	}
	if len(t.cells) >= batchRows*len(t.widths) {
		_ = t.Flush() // the writer keeps its error for the last Flush
	}
}

// Flush writes the rows that are held.
func (t *Table) Flush() error {
	var line []byte
	for row := range slices.Chunk(t.cells, len(t.widths)) {
		line = line[:0]
		for column, cell := range row {
			line = append(line, t.paint(column, cell)...)
			if column < len(row)-1 {
				for range max(0, t.widths[column]-utf8.RuneCountInString(cell)) + 2 {
					line = append(line, ' ')
				}
			}
		}
		line = append(line, '\n')
		if _, err := t.out.Write(line); err != nil {
			break
		}
		t.headerPending = false
	}
	t.cells = t.cells[:0]
	return t.out.Flush()
}

func (t *Table) paint(column int, cell string) string {
	switch {
	case t.colour && t.headerPending:
		return bold + cell + plain
	case t.colour && column == t.stateColumn:
		return paintState(cell)
	}
	return cell
}
