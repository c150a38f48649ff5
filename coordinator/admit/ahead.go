package admit

import (
	"cmp"
	"time"
)

// Taking turns is fair, but behind a hundred long jobs a turn is slow to come, and time alone cannot
// tell a job that is small from one that is only new. So in a fair queue, a job with far fewer tasks
// goes ahead. That is a loan, which the queue's other tasks call in by running: see line.lent.

// farFewer is the ratio of tasks from which a job goes ahead of another.
const farFewer = 4

func (j Job) dwarfedBy(other Job) bool { return j.Tasks > 0 && farFewer*j.Tasks <= other.Tasks }

// inTurn returns the job of a queue whose turn it is, or nil if none wants room.
func (l *line) inTurn(now time.Time) *claim {
	return l.best(func(c *claim) bool { return c.answers(now) })
}

func (c *claim) answers(now time.Time) bool { return !c.asking || now.Sub(c.since) < answerWait }

// first returns the job that is to get room next: the smallest that may go ahead, or else inTurn.
func (l *line) first(now time.Time) *claim {
	turn := l.inTurn(now)
	if turn == nil || l.FIFO || l.lent > smallJob {
		return turn
	}
	first := turn
	for _, c := range l.claims {
		may := c.wants && c.answers(now) && c.Priority == turn.Priority && c.ran < smallJob && c.dwarfedBy(turn.Job)
		if may && cmp.Or(cmp.Compare(c.Tasks, first.Tasks), cmp.Compare(c.ID, first.ID)) < 0 {
			first = c
		}
	}
	return first
}

// lend books some time of each task. One that went ahead and proves long is left to the accounts.
func (n *Node) lend(passed time.Duration) {
	for _, t := range n.tasks {
		if !t.ahead {
			t.claim.line.lent -= passed
		} else if t.began.IsZero() || n.now.Sub(t.began) <= smallJob {
			t.claim.line.lent += passed
		}
	}
	for _, l := range n.queues {
		l.lent = max(0, l.lent)
	}
}
