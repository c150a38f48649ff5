package peer

import (
	"errors"
	"slices"
	"testing"
)

// relayPair returns a node that relays, and a member that it knows.
func relayPair(t *testing.T, ticket Ticket) (relay, member *Host) {
	member = open(t, Config{Ticket: ticket, Listen: anyPort})
	relay = open(t, Config{Ticket: ticket, Listen: anyPort}, member)
	relay.Know(Circle{Members: []string{relay.Self(), member.Self()}})
	return relay, member
}

func wantRoute(t *testing.T, client, to *Host, relayed bool) {
	t.Helper()
	must(t, echo(t, client.Conn(to.Self()), 1))
	must(t, echo(t, client.Bulk(to.Self()), 3<<20))
	if conns := client.swarm.ConnsToPeer(to.p2p.ID()); slices.ContainsFunc(conns, isDetour) != relayed {
		t.Errorf("the connections are %v; want a detour: %t", conns, relayed)
	}
}

func TestAClientRelaysOnlyWhenItHasTo(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	relay, member := relayPair(t, ticket)
	// The member is listed where another node listens, as a loopback address is on another machine.
	lost, direct := open(t, Config{Ticket: ticket}, relay), open(t, Config{Ticket: ticket}, relay, member)
	lost.Learn(Contact{member.Self(), relay.Addrs()})
	for _, client := range []*Host{lost, direct} {
		wantRoute(t, client, relay, false)
		wantRoute(t, client, member, client == lost)
	}
	must(t, member.Close())
	eventually(t, "the relayed node counts as down", func() bool { return !lost.Reachable(member.Self()) })
	if !lost.Reachable(relay.Self()) {
		t.Error("the relay counts as down too")
	}
}

func TestARelayLeadsOnlyToMembersAndGetsNobodyIn(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	relay, member := relayPair(t, ticket)
	outsider := open(t, Config{Ticket: ticket, Listen: anyPort})
	relay.Learn(contact(outsider))
	via := func(ticket Ticket) *Host {
		return open(t, Config{Ticket: ticket, Via: relay.Addrs()[0]}, member, outsider)
	}
	client := via(ticket)
	wantRoute(t, client, member, true)
	if client.Reach(t.Context(), outsider.Self()) == nil {
		t.Error("the client reached a node that is no member, by the relay or by its own address")
	}
	if err := via(NewTicket()).Reach(t.Context(), member.Self()); !errors.Is(err, ErrWrongTicket) {
		t.Errorf("a stranger gets %v", err)
	}

	member.Rotate(ticket.Rotated()) // the relay has not heard of it
	eventually(t, "the member refuses", func() bool { return errors.Is(client.Reach(t.Context(), member.Self()), ErrRotated) })
}

func TestOneDialAsksSeveralRelays(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	relay, member := relayPair(t, ticket)
	useless := open(t, Config{Ticket: ticket, Listen: anyPort})
	for range 8 { // the order is drawn by lot
		lost := open(t, Config{Ticket: ticket}, relay, useless)
		lost.Learn(Contact{member.Self(), relay.Addrs()})
		must(t, errors.Join(lost.Reach(t.Context(), relay.Self()), lost.Reach(t.Context(), useless.Self())))
		must(t, lost.Reach(t.Context(), member.Self()))
	}
}
