package part

import "github.com/netup/netup/internal/core/model"

// IPv6Metric is what the kernel makes of an IPv6 route with none.
const IPv6Metric = 1024

// Metric returns the one that the kernel gives a route as it is written.
func Metric(r model.Route) (metric uint32) {
	if r.Metric != nil {
		metric = *r.Metric
	}
	if metric == 0 && r.To.Addr().Is6() {
		return IPv6Metric
	}
	return metric
}
