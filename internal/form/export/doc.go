// Package export writes registrations as CSV, JSON Lines or xlsx, a row at a time.
//
// CSV starts with a byte order mark. It puts an apostrophe before a value that starts with =, +, - or @, has over
// 15 digits or has a leading zero. Raw CSV does neither. An xlsx file starts a new sheet after 1,048,575 rows or 4
// GB, and keeps its sheets in the temporary folder until the end. A column of Weir's own gets a leading underscore
// if a field has its name.
package export
