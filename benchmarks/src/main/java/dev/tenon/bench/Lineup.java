package dev.tenon.bench;

import java.util.List;
import java.util.stream.Stream;

/** Who takes part in a workload. The ratio is that of the worst match; the others are there to be reported. */
record Lineup(List<Match> matches, List<Contender> others) {
    record Match(Contender tenon, Contender peer) {}

    static Lineup of(Contender tenon, Contender peer, Contender... others) {
        return new Lineup(List.of(new Match(tenon, peer)), List.of(others));
    }

    List<Contender> contenders() {
        return Stream.concat(matches.stream().flatMap(match -> Stream.of(match.tenon(), match.peer())), others.stream())
                .toList();
    }
}
