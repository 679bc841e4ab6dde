package bearer

import (
	"net/http"
	"net/url"
	"testing"

	"golang.org/x/time/rate"
)

func TestAProviderElsewhereNeedsTLS(t *testing.T) {
	for u, allowed := range map[url.URL]bool{
		{Scheme: "https", Host: "login.invalid"}: true, {Scheme: "http", Host: "127.0.0.1:1"}: true, {Scheme: "http", Host: "login.invalid"}: false,
	} {
		if err := (guarded{rate.NewLimiter(1, 1)}).check(&http.Request{URL: &u}); (err == nil) != allowed {
			t.Errorf("%s: %v", &u, err)
		}
	}
}
