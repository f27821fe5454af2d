package rehearse

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/loadtest/crowd"
)

// A formState is how far a person has come on the form's page.
type formState struct {
	hasLists bool
	// checked means that the answers have been validated.
	checked                      bool
	mistypedAnswer, mistypedCode bool
	askedForCode                 bool
	// choosesLater means that they no longer wait for a code at the form.
	choosesLater bool
}

// pressSubmit does what the form's script does, and what a person does with its verdict.
func (v *visit) pressSubmit() (outcome, error) {
	j, state := v.job, &v.phone.form
	v.body = v.script.answers.appendJSON(v.body[:0], j.Person)
	if !state.hasLists {
		if failure, err := v.fetchLists(); err != nil || failure.Verdict != crowd.Done {
			return failure, err
		}
		state.hasLists = true
	}
	if !state.checked {
		if result, stops := v.checkAnswers(); stops {
			return result, nil
		}
	}
	m := message{template: &v.script.submitOrAskCode, body: v.body}
	code := v.inbox.codeOf(j.Person)
	switch {
	case state.choosesLater || (state.askedForCode && code == ""):
		m.template = &v.script.submitLater
	case state.askedForCode && j.Mistypes && !state.mistypedCode:
		m.body = withCode(v.body, code[1:]+code[:1]+"0")
	case state.askedForCode:
		m.body = withCode(v.body, code)
	}
	reply, err := v.send(m)
	if err == nil && asksForCode(reply) {
		state.askedForCode = true
		return outcome{Reply: crowd.Reply{Verdict: crowd.Held}}, nil
	}
	if err == nil && problemCode(reply) == "code_not_needed" {
		reply, err = v.send(message{template: &v.script.submit, body: v.body})
	}
	if err != nil {
		return outcome{}, err
	}
	return v.judgeSubmission(reply), nil
}

// asksForCode is false of a receipt, which can also say when an SMS will come.
func asksForCode(reply response) bool {
	return reply.StatusCode == http.StatusAccepted &&
		gjson.GetBytes(reply.body, "sms_in").Exists() && !gjson.GetBytes(reply.body, "reference").Exists()
}

// fetchLists gets the options of each choice that depends on another answer.
func (v *visit) fetchLists() (failure outcome, err error) {
	for _, list := range v.phones.assets.dependentLists() {
		parent := gjson.GetBytes(v.body, list.parent).Str
		if parent == "" {
			continue
		}
		failure, err = v.fetchAsset(list.folder + hex.EncodeToString([]byte(parent)) + ".json")
		if err != nil || failure.Verdict != crowd.Done {
			break
		}
	}
	return failure, err
}

// checkAnswers stops the submission only if they are wrong, as the script ignores any other failure.
func (v *visit) checkAnswers() (result outcome, stops bool) {
	j, state := v.job, &v.phone.form
	if field := v.script.phoneField; field != "" {
		v.inbox.expect(gjson.GetBytes(v.body, field).Str, j.Person)
	}
	body := v.body
	mistypes := j.Mistypes && !state.mistypedAnswer && v.script.fragileField != ""
	if mistypes {
		body = withoutLastDigits(body, v.script.fragileField)
	}
	reply, err := v.send(message{template: &v.script.check, body: body})
	state.mistypedAnswer = true
	switch {
	case err != nil || reply.StatusCode != http.StatusUnprocessableEntity:
		state.checked = true
		return outcome{}, false
	case mistypes:
		count(&v.phones.figures.Mistyped)
		return v.again(), true
	default:
		return judge(j, reply), true
	}
}

func (v *visit) judgeSubmission(reply response) outcome {
	state := &v.phone.form
	code := problemCode(reply)
	switch {
	case code == "code_wrong" && v.job.Mistypes && !state.mistypedCode:
		state.mistypedCode = true
		count(&v.phones.figures.Mistyped)
		return v.again()
	case strings.HasPrefix(code, "code_") && !state.choosesLater:
		state.choosesLater = true
		return v.again()
	}
	result := judge(v.job, reply)
	result.unconfirmed = result.reference != "" && gjson.GetBytes(reply.body, "status").Str == "unconfirmed"
	if result.reference != "" && !result.unconfirmed {
		v.phone.session = nil // they will not be back
	}
	return result
}

func (v *visit) again() outcome {
	return outcome{Reply: crowd.Reply{Verdict: crowd.Again, After: v.reading}}
}

// confirm follows the link in a late code's SMS, and enters the code.
func (v *visit) confirm() (outcome, error) {
	receipt := v.script.receipts + v.job.confirming
	reply, err := v.send(message{template: &v.script.navigate, target: receipt, unread: true})
	if err == nil && reply.StatusCode == http.StatusOK {
		body := withCode([]byte("{}"), v.inbox.codeOf(v.job.Person))
		reply, err = v.send(message{template: &v.script.confirm, target: receipt, body: body})
	}
	if err != nil {
		return outcome{}, err
	}
	result := judge(v.job, reply)
	result.reference = "" // it was acknowledged when it was given
	if result.Verdict == crowd.Done {
		v.phone.session = nil
	}
	return result, nil
}

func problemCode(reply response) string {
	if reply.StatusCode < http.StatusBadRequest {
		return ""
	}
	return gjson.GetBytes(reply.body, "code").Str
}

// withCode adds a code to a JSON object.
func withCode(object []byte, code string) []byte {
	member := `{"` + entry.CodeField + `":"` + code + `"`
	if len(object) > len("{}") {
		member += ","
	}
	return append([]byte(member), object[1:]...)
}

// withoutLastDigits leaves a field's answer too short to be anyone's.
func withoutLastDigits(object []byte, field string) []byte {
	const dropped = 3
	value := gjson.GetBytes(object, field)
	end := value.Index + len(value.Raw) - len(`"`)
	return slices.Concat(object[:end-min(dropped, len(value.Str))], object[end:])
}
