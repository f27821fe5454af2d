package main

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
)

//go:embed households.lua
var householdsScript string

const threeFields = `
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: wilayas.csv}
`

// households are rows of examples/housing, scattered as those of rig.Fill are.
const households = `
WITH RECURSIVE counted (n) AS (SELECT CAST(2 AS bigint) UNION ALL SELECT n + 1 FROM counted WHERE n < %d),
made AS (SELECT n, CAST(100000000000000000 + n * 2654435761 %% 4294967291 * 200000000 AS text) AS subject,
	CAST(100000 + n / 1024 * 7919 %% 899981 AS text) || '-' ||
	CAST(1000000 + n * 48271 %% 8999993 AS text) AS reference FROM counted)
INSERT INTO weir_registrations (received_at, form, reference, subject, rival, status, language, answers)
SELECT 1700000000000 + n / 20, 1, reference, subject, '', 'received', 'ar',
	'{"national_id":"' || subject || '","social_security":"' || CAST(100000000000 + n AS text) ||
	'","full_name":"الاسم واللقب","birth_date":"1990-07-25","phone":"+213550123456","wilaya":"16","commune":"1601",' ||
	CASE WHEN n %% 2 = 0 THEN '"status":"single"'
		ELSE '"status":"married","spouse_id":"' || CAST(990000000000000000 + n AS text) || '"' END ||
	',"children":"2","income":"45000","consent":"true"}'
FROM made`

// heldValues stands for screening those rows: as many digests, spread over their whole range.
const heldValues = `
WITH RECURSIVE counted (n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM counted WHERE n < %[1]d)
INSERT INTO weir_values (digest, form, holder)
SELECT (n - %[1]d / 2) * (9000000000000000000 / %[1]d * 2), 1, 1 + n * 2 / 5 FROM counted`

const allScreened = `UPDATE weir_forms SET screened = (SELECT max(id) FROM weir_registrations),
	also_unique = 'national_id+spouse_id social_security'`

// rules compares the form of examples/housing with one of three fields, each with a full register.
func (b *bench) rules() {
	folder := filepath.Join(e2e.Root(), "examples", "housing")
	example, err := os.ReadFile(filepath.Join(folder, "weir.yaml"))
	b.Check(err)
	_, twelveFields, _ := strings.Cut(string(example), "\nforms:")
	adapt := strings.NewReplacer("    unique:", "    challenge: false\n    unique:",
		"wilayas.csv", filepath.Join(folder, "wilayas.csv"), "communes.csv", filepath.Join(folder, "communes.csv"))
	small := b.configure("trusted_proxies: [127.0.0.1]" + adapt.Replace(threeFields))
	large := b.configure("trusted_proxies: [127.0.0.1]\nforms:" + adapt.Replace(twelveFields))
	b.Fill(small.Weir, small.url, *rows)
	b.Fill(large.Weir, large.url, 1, fmt.Sprintf(households, *rows), fmt.Sprintf(heldValues, *rows*5/2), allScreened)

	measure := func(w instance, fields string) func() float64 {
		return func() (rate float64) {
			b.Scope(func() {
				w.Restart(b)
				rate = b.send(w.URL, householdsScript, fmt.Sprint(rand.Int32()), fields).PerSecond
			})
			return rate
		}
	}
	rates := rig.Medians(*rounds, measure(small, "3"), measure(large, "12"))
	rig.Header(fmt.Sprintf("%s, %d rows stored", *engine, *rows), "a second", "of 3 fields", "target")
	rig.Row("3 fields", rig.Thousands(rates[0]), "", "")
	rig.Row("12 fields, with rules", rig.Thousands(rates[1]), fmt.Sprintf("%.0f%%", 100*rates[1]/rates[0]), "75%")
	rig.Row("rows screened for clashes after that rush", rig.Thousands(b.screeningRate(large)), "", "")
}

// screeningRate measures how fast the rows that a rush left behind are compared by their further unique values.
func (b *bench) screeningRate(w instance) float64 {
	db := b.open(w)
	defer db.Close()
	behind := func() (count float64) {
		const query = `SELECT (SELECT max(id) FROM weir_registrations) - screened FROM weir_forms`
		b.Check(db.Reader.QueryRow(query).Scan(&count))
		return count
	}
	w.Restart(b)
	before, start := behind(), time.Now()
	for behind() > 0 && time.Since(start) < *length {
		time.Sleep(50 * time.Millisecond)
	}
	return (before - behind()) / time.Since(start).Seconds()
}
