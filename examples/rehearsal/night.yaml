# weir simulate --scenario night.yaml
people: 300,000
over: 1h
opens: "09:00"
night: 8h
give_up: 2h
server: {capacity: 250, workers: 50, backlog: 500, checks_cost: 5}
without: [cdn]
within: 30m
