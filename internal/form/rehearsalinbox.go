package form

// A RehearsalInbox is the codes that the sink has taken in the gateway's place. Next asks for those after them.
type RehearsalInbox struct {
	Messages []RehearsalMessage `json:"messages"`
	Next     int64              `json:"next"`
}

// A RehearsalMessage is an SMS that was never sent.
type RehearsalMessage struct {
	To   string `json:"to"`
	Text string `json:"text"`
}
