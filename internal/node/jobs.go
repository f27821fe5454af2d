package node

import (
	"io"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/jobs/sms"
)

// openJobs opens the job queue, if any form needs it, without working it.
func (n *node) openJobs(registers []*registry.Register) (err error) {
	if !n.config.NeedsWorkers() {
		jobs.RouteIdle(n.admin.API())
		return nil
	}
	if n.redis == nil {
		redis.SetLogger(redisLog{n.log}) // for the steps that publish to a stream
	}
	options := jobs.Options{DB: n.db, Log: n.log, Metrics: n.metrics, Drain: n.config.Server.ShutdownTimeout}
	for i, register := range registers {
		steps, err := n.config.Forms[i].BuildSteps(&register.Form, func(c io.Closer) { n.onClose(c.Close) })
		if err != nil {
			return err
		}
		receipts := n.config.ReceiptsURL(&n.config.Forms[i])
		options.Forms = append(options.Forms, jobs.Form{Register: register, Steps: steps, ReceiptsURL: receipts})
	}
	if options.SMS, err = n.openSMS(); err != nil {
		return err
	}
	if n.jobs, err = jobs.Open(n.background, options); err != nil {
		return err
	}
	n.jobs.Route(n.admin.API())
	return nil
}

func (n *node) openSMS() (*jobs.SMS, error) {
	settings := n.config.SMS
	if settings == nil {
		return nil, nil
	}
	ring, err := n.keyring()
	if err != nil {
		return nil, err
	}
	site, err := n.config.ReadSite() // a worker has none of its own
	if err != nil {
		return nil, err
	}
	options := n.config.OutboxOptions()
	options.DB = n.db
	options.Keys = ring.Keys("codes")
	options.Log = n.log
	outbox := sms.NewOutbox(options)
	return &jobs.SMS{
		Gateway: settings.Gateway(), Pace: jobs.Pace(settings.Pace), Regions: settings.Regions,
		Outbox: outbox, Codes: sms.NewCodes(outbox, settings.Regions, ring.Keys("code holders")[0]),
		Languages: site.Texts,
	}, nil
}
