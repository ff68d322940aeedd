package api

// HealthGroup is the producer group of the sends that `rocketlet health` makes.
const HealthGroup = "rocketlet-health"
