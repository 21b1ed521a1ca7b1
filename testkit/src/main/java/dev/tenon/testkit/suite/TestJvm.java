package dev.tenon.testkit.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.testkit.suite.TestResult.Verdict;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs test classes with JUnit on their module's class path: {@code TestJvm RESULTS quick|all CLASS[#METHOD]...}. It
 * writes each {@link TestResult} as it comes, and {@link #END} when none is missing.
 */
final class TestJvm implements TestExecutionListener {
    static final String END = "END";
    static final String QUICK = "quick";
    static final String ALL = "all";

    private final PrintStream results;
    private final TestPlan plan;
    private final Map<TestIdentifier, Long> startNanos = new ConcurrentHashMap<>();

    private TestJvm(PrintStream results, TestPlan plan) {
        this.results = results;
        this.plan = plan;
    }

    public static void main(String[] arguments) throws IOException {
        List<String> tests = List.of(arguments).subList(2, arguments.length);
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
                .selectors(tests.stream()
                        .map(test -> DiscoverySelectors.selectClass(test.split("#", -1)[0]))
                        .toList())
                .filters(namedMethods(tests));
        if (arguments[1].equals(QUICK)) {
            request.filters(TagFilter.excludeTags("slow"));
        }
        int status = 1;
        try (PrintStream results = new PrintStream(arguments[0], UTF_8)) {
            var launcher = LauncherFactory.create();
            TestPlan plan = launcher.discover(request.build());
            launcher.execute(plan, new TestJvm(results, plan));
            results.println(END);
            status = 0;
        } catch (RuntimeException | Error e) {
            System.err.println("The tests could not be run.");
            e.printStackTrace();
        }
        // Clients of the brokers leave threads behind.
        System.exit(status);
    }

    /** Unlike a method selector, this needs no parameter types. */
    private static PostDiscoveryFilter namedMethods(List<String> tests) {
        return test -> FilterResult.includedIf(test.getSource()
                .filter(MethodSource.class::isInstance)
                .map(MethodSource.class::cast)
                .map(method -> tests.stream().noneMatch(named -> named.startsWith(method.getClassName() + "#"))
                        || tests.contains(method.getClassName() + "#" + method.getMethodName()))
                .orElse(true));
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startNanos.put(test, System.nanoTime());
        System.out.println("STARTED " + name(test));
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        results.println(new TestResult(Verdict.SKIPPED, name(test), reason).toLine());
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Verdict verdict = switch (result.getStatus()) {
            case SUCCESSFUL -> Verdict.PASSED;
            case ABORTED -> Verdict.SKIPPED;
            case FAILED -> Verdict.FAILED;
        };
        long millis = (System.nanoTime() - startNanos.getOrDefault(test, System.nanoTime())) / 1_000_000;
        System.out.println(verdict + " " + name(test) + " in " + millis + " ms");
        if (test.isTest() || verdict != Verdict.PASSED) {
            String detail = result.getThrowable()
                    .map(cause -> verdict == Verdict.FAILED ? stackTrace(cause) : String.valueOf(cause.getMessage()))
                    .orElse("");
            results.println(new TestResult(verdict, name(test), detail).toLine());
        }
    }

    /** Such as {@code LockWaitTest > mysql > aWaiterTimesOut()}. */
    private String name(TestIdentifier test) {
        String own = test.getDisplayName();
        return plan.getParent(test)
                .filter(parent -> plan.getParent(parent).isPresent())
                .map(parent -> name(parent) + " > " + own)
                .orElseGet(() -> test.getSource()
                        .filter(ClassSource.class::isInstance)
                        .map(source -> ((ClassSource) source).getClassName())
                        .orElse(own));
    }

    private static String stackTrace(Throwable failure) {
        StringWriter text = new StringWriter();
        failure.printStackTrace(new PrintWriter(text));
        return text.toString();
    }
}
