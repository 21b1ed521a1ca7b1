package dev.tenon.testkit.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;

/**
 * How one test ended, or a class that could not run its tests.
 *
 * @param detail a failure's stack trace, or the reason for a skip
 */
record TestResult(Verdict verdict, String name, String detail) {
    enum Verdict {
        PASSED,
        FAILED,
        SKIPPED
    }

    String toLine() {
        return verdict + " " + URLEncoder.encode(name, UTF_8) + " " + URLEncoder.encode(detail, UTF_8);
    }

    static TestResult parse(String line) {
        String[] fields = line.split(" ", -1);
        return new TestResult(
                Verdict.valueOf(fields[0]), URLDecoder.decode(fields[1], UTF_8), URLDecoder.decode(fields[2], UTF_8));
    }
}
