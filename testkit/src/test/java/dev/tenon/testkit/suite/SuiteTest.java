package dev.tenon.testkit.suite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A runner that missed a test or a failure would make every other test worthless. */
class SuiteTest {
    static class Mixed {
        @Test
        void passes() {}

        @Test
        void fails() {
            assertThat("found").isEqualTo("wanted");
        }

        @Test
        void skips() {
            abort("not installed");
        }

        @Test
        @Tag("slow")
        void passesSlowly() {}
    }

    static class BrokenSetUp {
        @BeforeAll
        static void start() {
            fail("no server");
        }

        @Test
        void neverRuns() {}
    }

    static class Exiting {
        @Test
        void exitsWithSuccess() {
            Runtime.getRuntime().halt(0);
        }
    }

    @TempDir
    Path root;

    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    @Test
    void failuresComeLastAndAreCounted() throws Exception {
        assertThat(passes(false, Mixed.class.getName(), BrokenSetUp.class.getName()))
                .isFalse();

        String ending =
                printed.toString(UTF_8).substring(printed.toString(UTF_8).lastIndexOf("\n\n"));
        assertThat(ending)
                .contains("Mixed > fails()", "wanted", "BrokenSetUp", "no server")
                .endsWith("\n1 passed, 2 failed, 1 skipped\n");
    }

    @Test
    void aNamedSlowTestRunsAlone() throws Exception {
        assertThat(passes(true, Mixed.class.getName() + "#passesSlowly")).isTrue();
        assertThat(printed.toString(UTF_8)).endsWith("\n1 passed, 0 failed, 0 skipped\n");
    }

    @Test
    void aJvmThatExitsEarlyFails() throws Exception {
        assertThat(passes(false, Exiting.class.getName())).isFalse();
        assertThat(printed.toString(UTF_8)).contains("ended before its tests did");
    }

    @Test
    void aRunOfNoTestFails() throws Exception {
        assertThat(passes(true, Mixed.class.getName() + "#misspelt")).isFalse();
    }

    @Test
    void everyTestClassIsInExactlyOneJob() throws IOException {
        build("listed", "a/OneTest", "a/OneTest$Nested", "a/Fixture", "b/TwoTest");
        build("group/unlisted", "c/ThreeTest");

        assertThat(TestJobs.of(root, List.of("# comment", "first listed Two", "second listed Two"), List.of()))
                .extracting(TestJob::name, TestJob::tests)
                .containsExactly(
                        tuple("first", List.of("b.TwoTest")),
                        tuple("group/unlisted", List.of("c.ThreeTest")),
                        tuple("listed", List.of("a.OneTest")));
    }

    @Test
    void namesPickModulesAndClasses() throws IOException {
        build("first", "a/OneTest", "a/TwoTest");
        build("second", "b/OneTest");

        assertThat(TestJobs.of(root, List.of(), List.of("second")))
                .flatExtracting(TestJob::tests)
                .containsExactly("b.OneTest");
        assertThat(TestJobs.of(root, List.of(), List.of("first", "OneTest#works")))
                .flatExtracting(TestJob::tests)
                .containsExactly("a.OneTest#works");
        assertThatThrownBy(() -> TestJobs.of(root, List.of(), List.of("neTest")))
                .hasMessage("No module or test class is called neTest.");
    }

    private void build(String module, String... classes) throws IOException {
        Path target = root.resolve(module).resolve("target");
        for (String name : classes) {
            Path file = target.resolve("test-classes/" + name + ".class");
            Files.createDirectories(file.getParent());
            Files.createFile(file);
        }
        Files.createFile(target.resolve("suite.classpath"));
        Files.createFile(target.resolveSibling("pom.xml"));
    }

    private boolean passes(boolean withSlowTests, String... tests) throws Exception {
        SuiteReport report = new SuiteReport(new PrintStream(printed, true, UTF_8));
        report.add(new TestJob("sample", root, System.getProperty("java.class.path"), List.of(tests))
                .run(withSlowTests, List.of()));
        return report.finish();
    }
}
