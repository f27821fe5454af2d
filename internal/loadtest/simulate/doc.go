// Package simulate runs a crowd in virtual time, through Weir's own limiter and
// room, against a modelled server. The same options give the same result.
//
// The room has its default session, grace and hold, and admits in order of arrival. Of its free allowances only the
// address's is modelled. People far back in the line only read a cacheable document, so those reads are counted by
// formula, and are not in the charts.
//
// # The fortnight
//
// The same people are also spread over 14 days, under three rules. The figures are expected values by the minute,
// in a line that nobody leaves. Those who do not rush come in their own time, mostly by day.
//
//   - First come: those who rush arrive as on the night.
//   - Staggered: each last digit of the ID opens on its own day, with a tenth of that rush.
//   - Lottery: coming early gains nothing. Some still do, and some leave it to the last day.
//
// # The JSON report
//
// It is a [Result]. The top level is the night with the chosen defences, and has the crowd's figures as package
// rehearse describes them. others, advice, fortnight, assumptions and notes hold the rest.
package simulate
