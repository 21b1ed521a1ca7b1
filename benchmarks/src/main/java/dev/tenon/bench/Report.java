package dev.tenon.bench;

import com.google.errorprone.annotations.FormatMethod;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Prints Markdown tables in which each figure is the median of the whole runs. */
final class Report {
    /** One workload in one run: the scores by name, and whose are compared. */
    record Result(Map<String, Score> scores, List<String> tenon, List<String> peers) {
        Score of(String name) {
            return Objects.requireNonNull(scores.get(name), name);
        }
    }

    private final Map<Workload, List<Result>> results = new LinkedHashMap<>();

    void add(Workload workload, Result result) {
        results.computeIfAbsent(workload, first -> new ArrayList<>()).add(result);
    }

    void print() {
        results.forEach(Report::printFigures);
        line("%n| Workload | Peer | Ratio | Range | Ratio, 1 thread | p99 ms | Peer's p99 ms | Runs |");
        line("|---|---|--:|--:|--:|--:|--:|--:|");
        results.forEach((workload, runs) -> {
            for (String tenon : runs.get(0).tenon()) {
                runs.get(0).peers().forEach(peer -> printRatio(workload, runs, tenon, peer));
            }
        });
        line("");
    }

    private static void printFigures(Workload workload, List<Result> runs) {
        line(
                "%n| `%s` | 1 thread, tx/s | 32 threads, tx/s | Range | p50 ms | p99 ms | Failed | CPU µs | JIT |",
                workload);
        line("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
        for (String name : runs.get(0).scores().keySet()) {
            DoubleSummaryStatistics rates = each(runs, name, Score::perSecond).summaryStatistics();
            line(
                    "| %s | %,.0f | %,.0f | %,.0f–%,.0f | %.1f | %.1f | %.2f%% | %,.0f + %,.0f + %,.0f | %.0f%% |",
                    name,
                    median(each(runs, name, Score::oneThreadPerSecond)),
                    median(each(runs, name, Score::perSecond)),
                    rates.getMin(),
                    rates.getMax(),
                    median(each(runs, name, score -> score.latencyMillis(50))),
                    median(each(runs, name, score -> score.latencyMillis(99))),
                    median(each(runs, name, Score::failedPercent)),
                    median(each(runs, name, score -> score.microsEach(Score.Round::application))),
                    median(each(runs, name, score -> score.microsEach(Score.Round::coordinators))),
                    median(each(runs, name, score -> score.microsEach(Score.Round::servers))),
                    median(each(runs, name, Score::compilingPercent)));
        }
    }

    private static void printRatio(Workload workload, List<Result> runs, String tenon, String peer) {
        DoubleSummaryStatistics ratios =
                ratios(runs, tenon, peer, Score::perSecond).summaryStatistics();
        line(
                "| `%s`%s | %s | %.2f | %.2f–%.2f | %.2f | %.1f | %.1f | %d |",
                workload,
                tenon.replaceFirst("^Tenon", ""),
                peer,
                median(ratios(runs, tenon, peer, Score::perSecond)),
                ratios.getMin(),
                ratios.getMax(),
                median(ratios(runs, tenon, peer, Score::oneThreadPerSecond)),
                median(each(runs, tenon, score -> score.latencyMillis(99))),
                median(each(runs, peer, score -> score.latencyMillis(99))),
                runs.size());
    }

    /** The first row's, for scripts. */
    void printFirstRatio() {
        results.values().stream()
                .findFirst()
                .ifPresent(runs -> line(
                        "ratio=%.2f",
                        median(ratios(
                                runs,
                                runs.get(0).tenon().get(0),
                                runs.get(0).peers().get(0),
                                Score::perSecond))));
    }

    /** Within each run, since the machine's speed differs between runs. */
    private static DoubleStream ratios(List<Result> runs, String tenon, String peer, ToDoubleFunction<Score> figure) {
        return runs.stream()
                .mapToDouble(run -> figure.applyAsDouble(run.of(tenon)) / figure.applyAsDouble(run.of(peer)));
    }

    private static DoubleStream each(List<Result> runs, String name, ToDoubleFunction<Score> figure) {
        return runs.stream().map(run -> run.of(name)).mapToDouble(figure);
    }

    static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    @FormatMethod
    private static void line(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
