//go:build unix

package acceptance

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestSchedules(t *testing.T) {
	onPair(t, nil, aScheduleShowsItsNextTimesAndSendsItsTask, aBadScheduleIsRefusedWhole)
}

func (p pair) putSchedule(id, body string) harness.Response {
	response, err := p.a.Do(p.Context(), http.MethodPut, "/v1/schedules/"+id, body)
	testenv.Require(p, err)
	return response
}

func aScheduleShowsItsNextTimesAndSendsItsTask(p pair) {
	id, user := p.name("digest"), p.name("ada")
	socket := p.b.Dial("token=" + p.b.Token(user))
	socket.Sync()
	const data = `{"n": 9007199254740993, "text": "<&>"}`
	task := `{"user":"` + user + `","inbox":true,"data":` + data + `}`

	var weekly struct{ Next []time.Time }
	p.putSchedule(id, `{"cron":"0 9 * * 1","tz":"Asia/Kolkata","task":`+task+`}`).Want(http.StatusOK).Decode(&weekly)
	equal(p, "times", len(weekly.Next), 3)
	for _, at := range weekly.Next {
		equal(p, "a time", at.Format("Mon 15:04 MST"), "Mon 03:30 UTC")
	}
	contains(p, string(p.b.Get("/v1/schedules/"+id).Want(http.StatusOK).Body), `"cron":"0 9 * * 1","tz":"Asia/Kolkata","task":`+task)

	var often struct{ Next []string }
	p.putSchedule(id, `{"cron":"@every 1s","task":`+task+`}`).Want(http.StatusOK).Decode(&often)
	frame := socket.Until("task")
	equal(p, "data", string(frame.Data), data)
	// A node that is late makes one task for the times that it missed.
	if at, named := strings.CutPrefix(frame.ID, id+"@"); !named || at < often.Next[0] || len(at) != len(often.Next[0]) {
		p.Errorf("the task %s is not named for a time from %s on", frame.ID, often.Next[0])
	}
	p.b.Delete("/v1/schedules/" + id).Want(http.StatusNoContent)
	refused(p, p.a.Get("/v1/schedules/"+id), http.StatusNotFound, "not_found", "no schedule")
	equal(p, "the group of a task that stays", p.a.Get("/v1/tasks/" + frame.ID).Want(http.StatusOK).Object()["group"], any(id))
}

func aBadScheduleIsRefusedWhole(p pair) {
	id := p.name("kept")
	const task = `"task":{"user":"ada","data":1}`
	before := p.putSchedule(id, `{"cron":"@every 365d",`+task+`}`).Want(http.StatusOK).Body
	with := func(fields string) string { return `{"cron":"* * * * *","task":{"data":1,` + fields + `}}` }
	for body, says := range map[string]string{
		`{` + task + `}`:                                     "cron is required",
		`{"cron":"* * * * *"}`:                               "task is required",
		`{"cron":"* * * * *","task":[]}`:                     "task: [] is not a JSON object",
		`{"cron":"0 0 31 2 *",` + task + `}`:                 `cron "0 0 31 2 *" never fires`,
		`{"cron":"* * * * *","tz":"Berlin",` + task + `}`:    `tz "Berlin" is not`,
		`{"cron":"* * * * *","zone":"UTC",` + task + `}`:     `unknown field "zone"`,
		with(`"user":1,"id":"x"`):                            "task: id is not for",
		with(`"user":1,"delay":1`):                           "task: delay is not for",
		with(`"user":1,"at":"2020-01-01T00:00:00Z"`):         "task: at is not for",
		with(`"user":1,"replace":true`):                      "task: replace is not for",
		with(`"user":1,"inbox":true,"hold":"1h"`):            "task: inbox and hold",
		with(`"users":[1,"1"]`):                              "listed twice",
		with(`"users":["` + strings.Repeat("u", 220) + `"]`): "the limit is 255",
	} {
		refused(p, p.putSchedule(id, body), http.StatusBadRequest, "invalid", says)
	}
	refused(p, p.putSchedule(strings.Repeat("s", 231), with(`"user":1`)), http.StatusBadRequest, "invalid", "the limit is 230")
	refused(p, p.putSchedule("a*", with(`"user":1`)), http.StatusBadRequest, "invalid", "give a group")
	equal(p, "the schedule", string(p.b.Get("/v1/schedules/"+id).Body), string(before))
}
