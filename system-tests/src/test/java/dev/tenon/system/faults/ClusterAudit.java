package dev.tenon.system.faults;

import dev.tenon.system.faults.ClusterHistory.Answer;
import dev.tenon.system.faults.ClusterHistory.Leader;
import dev.tenon.system.faults.ClusterHistory.Reading;
import dev.tenon.system.faults.bank.Journal;
import dev.tenon.system.faults.bank.Journal.Event;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Judges what the coordinators have said. These rules hold at every moment, and not only once the bank is at rest. */
final class ClusterAudit {
    private ClusterAudit() {}

    /** @param journal read no earlier than the history */
    static List<Violation> of(ClusterHistory history, List<Journal.Line> journal) {
        List<Violation> violations = new ArrayList<>();
        Map<Long, Set<Event>> events = Journal.eventsByTransfer(journal);
        new TreeMap<>(history.readings()).forEach((transfer, readings) -> {
            Set<Event> told = events.getOrDefault(transfer, Set.of());
            for (Invariant rule : broken(readings, told)) {
                violations.add(new Violation(
                        rule, "transfer " + transfer + "; journal " + new TreeSet<>(told) + "; answers " + readings));
            }
        });
        for (int i = 1; i < history.leaders().size(); i++) {
            Leader earlier = history.leaders().get(i - 1);
            Leader later = history.leaders().get(i);
            if (!maySucceed(earlier, later)) {
                violations.add(new Violation(Invariant.ONE_LEADER, later + " served after " + earlier));
            }
        }
        return violations;
    }

    private static Set<Invariant> broken(List<Reading> readings, Set<Event> told) {
        Set<Invariant> broken = new TreeSet<>();
        Answer decision = null;
        for (Reading reading : readings) {
            Answer answer = reading.answer();
            if (answer == Answer.EXPIRED || answer == Answer.FOREIGN) {
                broken.add(Invariant.DECISION_KEPT);
            } else if (answer != Answer.AGED_OUT) {
                if (decision != null && answer != decision) {
                    broken.add(Invariant.DECISION_NEVER_CHANGES);
                }
                if (contradicts(reading, told)) {
                    broken.add(Invariant.DECISION_AS_TOLD);
                }
                decision = answer.isDecision() ? answer : decision;
            }
        }
        return broken;
    }

    /** An application may give a transaction up before the coordinator hears of that, but hears of a commit first only from a database that was handed the decision. */
    private static boolean contradicts(Reading reading, Set<Event> told) {
        return switch (reading.answer()) {
            case COMMITTED -> !Journal.mayHaveCommitted(told);
            case ROLLED_BACK -> told.contains(Event.COMMITTED);
            case DELEGATED -> false;
            default -> reading.acknowledged();
        };
    }

    /** Once a term's leader has committed an entry, no other node commits one in that term or an earlier one. */
    private static boolean maySucceed(Leader earlier, Leader later) {
        return later.clusterId().equals(earlier.clusterId())
                && (later.term() > earlier.term()
                        || (later.term() == earlier.term()
                                && later.coordinator().equals(earlier.coordinator())));
    }
}
