package room

import (
	"bytes"
	"encoding/json"
	"html"
	"html/template"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// A page far back sleeps for minutes between its polls, so meanwhile it watches the shared status for news.
const (
	// MinWatch is how often it looks while the line is short.
	MinWatch = 5 * time.Second
	// watchesPerSecond is what all of a room's pages together may add to its load.
	watchesPerSecond = 2000
	// Reads that are further apart than keptAlive find their connection closed, and
	// each costs a TLS handshake. A quarter as many of those are allowed.
	keptAlive            = time.Minute
	coldWatchesPerSecond = watchesPerSecond / 4
)

// watchEvery is how often a page should read the status.
func (room *Room) watchEvery() time.Duration {
	if room.Watch > 0 {
		return room.Watch
	}
	return watchFor(room.Line.Present())
}

func watchFor(people uint64) time.Duration {
	every := time.Duration(people/watchesPerSecond) * time.Second
	if every > keptAlive {
		return time.Duration(people/coldWatchesPerSecond) * time.Second
	}
	return max(every, MinWatch)
}

// news is the line's bulletin, made ready for replies.
type news struct {
	bulletin *line.Bulletin
	// messages has an entry for each of the site's languages, or none at all.
	messages map[language.Code]string
	// Each member is ready to follow another in a JSON object.
	messageMembers map[language.Code][]byte
	messageHTML    map[language.Code]string
	opensMember    []byte
	opensHTML      template.HTML
}

func (room *Room) news() *news {
	bulletin := room.Line.Bulletin()
	latest := room.latestNews.Load()
	if latest == nil || latest.bulletin != bulletin {
		latest = room.prepareNews(bulletin)
		room.latestNews.Store(latest)
	}
	return latest
}

func (room *Room) prepareNews(bulletin *line.Bulletin) *news {
	n := &news{
		bulletin: bulletin, messages: map[language.Code]string{},
		messageMembers: map[language.Code][]byte{}, messageHTML: map[language.Code]string{},
	}
	if bulletin.Opens != 0 {
		opens := room.timeOf(bulletin.Opens)
		n.opensMember = jsonMember("opens", opens.Format(time.RFC3339))
		n.opensHTML = page.Time(opens)
	}
	message := messageOf(bulletin)
	for _, l := range room.Site.Texts.Languages {
		if text := message.In(l.Code); text != "" {
			n.messages[l.Code] = text
			n.messageMembers[l.Code] = jsonMember("message", text)
			n.messageHTML[l.Code] = html.EscapeString(text)
		}
	}
	return n
}

func jsonMember(name, value string) []byte {
	return append([]byte(`,"`+name+`":`), bytes.TrimSpace(reply.Encode(value))...)
}

// messageOf undoes announce.
func messageOf(bulletin *line.Bulletin) language.Text {
	var byName map[string]string
	_ = json.Unmarshal([]byte(bulletin.Message), &byName) // an empty message stays nil
	message := language.Text{}
	for name, text := range byName {
		message[language.Code(name)] = text
	}
	return message
}

func (room *Room) announce(message language.Text) error {
	if len(message) == 0 {
		return room.Line.Announce("")
	}
	return room.Line.Announce(string(reply.Encode(message)))
}

// timeOf is for one of the line's times, which are zero if not set.
func (room *Room) timeOf(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli).In(room.Zone)
}
