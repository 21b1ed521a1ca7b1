package dev.tenon.bench;

import dev.tenon.bench.load.Turn;
import java.time.Duration;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** One contender's rounds at one number of threads. Rates and latencies are the medians of the rounds. */
final class Score {
    static final String HEADING = String.format(
            Locale.ROOT,
            "%-29s %7s %8s %15s %8s %8s %7s  %s",
            "",
            "threads",
            "tx/s",
            "range",
            "p50 ms",
            "p99 ms",
            "failed",
            "CPU us/tx: application, coordinators, servers");

    record Round(Turn turn, Duration application, Duration coordinators, Duration servers) {}

    private final List<Round> rounds = new ArrayList<>();

    void add(Round round) {
        rounds.add(round);
    }

    double perSecond() {
        return median(each(Turn::perSecond));
    }

    /** The median of the rounds' ratios, which the machine's drift disturbs less than it does the rates. */
    double ratioTo(Score other) {
        return median(IntStream.range(0, rounds.size())
                .mapToDouble(round -> rounds.get(round).turn().perSecond()
                        / other.rounds.get(round).turn().perSecond()));
    }

    String row(String name, int threads) {
        DoubleSummaryStatistics rates = each(Turn::perSecond).summaryStatistics();
        double failed = each(Turn::failed).sum();
        return String.format(
                Locale.ROOT,
                "%-29s %7d %,8.0f %15s %8.2f %8.2f %6.2f%%  %.0f, %.0f, %.0f",
                name,
                threads,
                perSecond(),
                String.format(Locale.ROOT, "%,.0f-%,.0f", rates.getMin(), rates.getMax()),
                median(each(Turn::p50Nanos)) / 1e6,
                median(each(Turn::p99Nanos)) / 1e6,
                100 * failed / (failed + each(Turn::succeeded).sum()),
                microsEach(Round::application),
                microsEach(Round::coordinators),
                microsEach(Round::servers));
    }

    static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    private DoubleStream each(ToDoubleFunction<Turn> figure) {
        return rounds.stream().map(Round::turn).mapToDouble(figure);
    }

    private double microsEach(Function<Round, Duration> part) {
        return rounds.stream().map(part).mapToLong(Duration::toNanos).sum()
                / 1e3
                / each(Turn::succeeded).sum();
    }
}
