// Package replay runs rules over access logs, in the logs' own time.
//
// A line in the common or combined format may have a leading virtual host or a trailing X-Forwarded-For, and
// escapes such as \xC3 are decoded. Where a line starts with a list of addresses, the client is the last that
// is neither private nor a trusted proxy.
//
// Logs may overlap. Lines more than a minute out of order, or more than 32 files, are first sorted in a
// temporary file. The report counts the lines that cannot be read, and shows the first five.
package replay
