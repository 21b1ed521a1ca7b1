package dev.tenon.bench;

import dev.tenon.bench.load.Turn;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import org.HdrHistogram.Histogram;

/** One contender's turns at one workload in one run. Every turn counts, so that rare pauses do too. */
final class Score {
    /** A turn at many threads, and the CPU time that it took. The compilers' is part of the others. */
    record Round(Turn turn, Duration application, Duration coordinators, Duration servers, Duration compilers) {}

    private final List<Round> rounds = new ArrayList<>();
    private final List<Turn> alone = new ArrayList<>();
    private final Histogram latencyNanos = new Histogram(2);

    void add(Round round) {
        rounds.add(round);
        latencyNanos.add(round.turn().latencyNanos());
    }

    void addOneThread(Turn turn) {
        alone.add(turn);
    }

    double perSecond() {
        return each(Turn::perSecond).average().orElseThrow();
    }

    double oneThreadPerSecond() {
        return alone.stream().mapToDouble(Turn::perSecond).average().orElseThrow();
    }

    double latencyMillis(double percentile) {
        return latencyNanos.getValueAtPercentile(percentile) / 1e6;
    }

    double failedPercent() {
        double failed = each(Turn::failed).sum();
        return 100 * failed / (failed + each(Turn::succeeded).sum());
    }

    double microsEach(Function<Round, Duration> part) {
        return rounds.stream().map(part).mapToLong(Duration::toNanos).sum()
                / 1e3
                / each(Turn::succeeded).sum();
    }

    double compilingPercent() {
        return 100
                * microsEach(Round::compilers)
                / microsEach(
                        round -> round.application().plus(round.coordinators()).plus(round.servers()));
    }

    private DoubleStream each(ToDoubleFunction<Turn> figure) {
        return rounds.stream().map(Round::turn).mapToDouble(figure);
    }
}
