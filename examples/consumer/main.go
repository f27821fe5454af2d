// Command consumer is an operator's own worker: it takes registrations from
// RabbitMQ, decides on each, and reports the outcome to Weir's admin API.
// It uses nothing of Weir's, so the same can be written in any language.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	broker = flag.String("broker", "amqp://guest:guest@127.0.0.1:5672/", "RabbitMQ's address")
	queue  = flag.String("queue", "housing", "the queue that the step publishes to")
	admin  = flag.String("admin", "http://127.0.0.1:9090", "Weir's admin listener; its token is in WEIR_ADMIN_TOKEN")

	client = &http.Client{Timeout: 15 * time.Second}
)

type message struct {
	ID   string
	Type string
	Data struct {
		Status   string // only in an update
		Language string
		Rival    bool
		Answers  map[string]string
	}
}

type verdict struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
}

// decide stands for the real check. A message can come more than once, so
// anything that it changes elsewhere should be keyed by m.ID. A rival claim must
// get the verdict that a registration would, and change nothing.
func decide(m message) verdict {
	if strings.HasSuffix(m.Data.Answers["national_id"], "0") {
		return verdict{"rejected", "This ID already holds a home."}
	}
	return verdict{Outcome: "accepted"}
}

func main() {
	flag.Parse()
	for {
		log.Print(consume(), "; trying again")
		time.Sleep(time.Second)
	}
}

func consume() error {
	connection, err := amqp.Dial(*broker)
	if err != nil {
		return err
	}
	defer connection.Close() // which puts back whatever was not acknowledged
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	if _, err := channel.QueueDeclare(*queue, true, false, false, false, nil); err != nil {
		return err
	}
	if err := channel.Qos(16, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(*queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for delivery := range deliveries {
		var m message
		if json.Unmarshal(delivery.Body, &m) != nil || m.ID == "" {
			log.Print("dropping a message that is not Weir's")
		} else if m.Type == "registration.updated" {
			// A system that keeps registrations would store this, unless it has one with a later timestamp.
			log.Print("a registration is now ", m.Data.Status)
		} else if err := report(m.ID, decide(m)); err != nil {
			return err
		}
		// Only once Weir has the outcome.
		if err := delivery.Ack(false); err != nil {
			return err
		}
	}
	return amqp.ErrClosed
}

func report(id string, v verdict) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, *admin+"/api/outcomes/"+id, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("WEIR_ADMIN_TOKEN"))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the admin API answered %s", response.Status)
	}
	return nil
}
