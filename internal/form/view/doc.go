// Package view makes a form's pages, and the wording of its receipts. It stores nothing
// and answers no request. The pages' scripts are in ../assets.
//
// # What the form's page does
//
//   - A wrong answer is marked before any challenge or wait, and the mark is cleared when it is edited.
//   - In a room, it shows the state, the place and the wait, and sends the answers at the visitor's turn.
//   - After no reply, a 5xx or a refusal for up to two minutes, it says why and counts down to its next try. The
//     pauses grow, with jitter. After a longer refusal it gives the date to come back, and keeps the answers on
//     screen.
//   - If sending takes over 8 s outside a room, the fields open again. An edit stops the sending until the button
//     is pressed.
//   - It counts down to a code's resend. After the first gap, or at a limit, it offers to go on without the code.
//   - A change of language keeps the answers, the code and the place in line.
//   - A reference clears the answers, as does leaving the page. For a second, a tap on a link or button that has
//     come under the finger is ignored.
//
// Links in an intro, a label or a hint may lead to https:, http:, mailto:, tel: or a path, and open in a new tab.
// Everything else stays text.
//
// Without a script, a conditional field always shows and says who should fill it in, and a button fetches dependent
// options. The receipt then sends Clear-Site-Data, which needs HTTPS, so that the browser forgets the filled-in
// page.
//
// # Receipts
//
// A fresh receipt takes its own address, so it survives a reload. On a static site that is en.html#REFERENCE.
// "Register another person" takes it out of the tab's Back list. While its status can change, it asks again after
// about 3 s, then less often, up to two minutes apart, and not while hidden. Times are in the visitor's zone or,
// without a script, in that of the form's opening times, or else the server's.
//
// # The static site
//
// It has a page for each language, such as ar.html, an index.html that picks among them, assets/ whose paths change
// with their content, and lists/ with the dependent options. The room's ticket travels in a header, and the policy
// names no host but Weir's. If Weir does not answer the question about the form's state, the form stays.
package view
