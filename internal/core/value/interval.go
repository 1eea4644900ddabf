package value

import (
	"fmt"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// CheckInterval reads the time between two checks of a gateway: a number of seconds, or off.
func CheckInterval(s string) (time.Duration, error) {
	if strings.EqualFold(s, "off") {
		return model.NoChecks, nil
	}
	interval, err := Seconds(s, time.Second/2, time.Hour)
	if err != nil {
		return 0, fmt.Errorf("%w, or off", err)
	}
	return interval, nil
}
