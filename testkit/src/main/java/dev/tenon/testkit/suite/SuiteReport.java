package dev.tenon.testkit.suite;

import dev.tenon.testkit.suite.TestResult.Verdict;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;

/** Prints each job as it ends, with its stack traces, and at last the failures again and the total. */
final class SuiteReport {
    private static final int HEADLINE_CHARS = 300;

    private final PrintStream out;
    private final List<TestResult> results = new ArrayList<>();
    private final List<String> failures = new ArrayList<>();

    SuiteReport(PrintStream out) {
        this.out = out;
    }

    synchronized void add(TestJob.Report report) {
        results.addAll(report.results());
        for (TestResult result : report.results()) {
            if (result.verdict() == Verdict.FAILED) {
                String title = "FAILED " + report.job().name() + ": " + result.name();
                out.printf("%n%s%n%s%n", title, result.detail());
                failures.add("%s%n    %s%n    %s".formatted(title, headline(result.detail()), report.log()));
            }
        }
        out.printf("%-26s %4d s  %s%n", report.job().name(), report.duration().toSeconds(), total(report.results()));
    }

    /** Returns whether the run passed. One that found no test did not. */
    synchronized boolean finish() {
        out.println();
        failures.forEach(out::println);
        if (results.isEmpty()) {
            out.println("No test was found.");
        }
        out.println(total(results));
        return failures.isEmpty() && !results.isEmpty();
    }

    private static String headline(String detail) {
        String line = detail.split("\n\tat ", 2)[0].replaceAll("\\s+", " ").strip();
        return line.length() > HEADLINE_CHARS ? line.substring(0, HEADLINE_CHARS) + "..." : line;
    }

    private static String total(List<TestResult> results) {
        return "%d passed, %d failed, %d skipped"
                .formatted(
                        count(results, Verdict.PASSED),
                        count(results, Verdict.FAILED),
                        count(results, Verdict.SKIPPED));
    }

    private static long count(List<TestResult> results, Verdict verdict) {
        return results.stream().filter(result -> result.verdict() == verdict).count();
    }
}
