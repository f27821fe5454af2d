package csvfile

import (
	"regexp"
	"strings"
)

// SpreadsheetDigits is how many digits a spreadsheet keeps of a number.
const SpreadsheetDigits = 15

const formulaSigns = "=+-@＝＋－＠"

// Where the list separator is a semicolon, one inside a text starts a new cell.
var formulaAfterSemicolon = regexp.MustCompile(`;([ "]*[` + strings.ReplaceAll(formulaSigns, "-", `\-`) + `])`)

// Guard puts an apostrophe before whatever a spreadsheet would evaluate, round, or rob of a leading zero.
func Guard(text string) string {
	if strings.Contains(text, ";") {
		text = formulaAfterSemicolon.ReplaceAllString(text, ";'$1")
	}
	isNumeric := strings.Trim(text, "0123456789.") == ""
	losesDigits := isNumeric && (len(text) > SpreadsheetDigits || (len(text) > 1 && text[0] == '0'))
	if losesDigits || strings.IndexAny(text, formulaSigns) == 0 {
		return "'" + text
	}
	return text
}
