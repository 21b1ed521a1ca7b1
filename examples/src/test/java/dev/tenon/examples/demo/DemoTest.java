package dev.tenon.examples.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class DemoTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final String CONSOLE = "The console is at ";

    @Test
    void playsItsActsStaysOpenAndLeavesNoProcessBehind() throws Exception {
        try (ChildProcess demo = ChildJvm.of(Demo.class).arguments("--stay").start("demo")) {
            demo.awaitLine("Act 1");
            demo.awaitLine("All four acts went as promised.");
            String console = demo.awaitLine(CONSOLE).substring(CONSOLE.length());
            assertThat(console).startsWith("http://127.0.0.1:");

            List<ProcessHandle> started =
                    ProcessHandle.of(demo.pid()).orElseThrow().descendants().toList();
            assertThat(started).isNotEmpty();
            demo.terminate();
            await().atMost(PATIENCE).until(() -> started.stream().noneMatch(ProcessHandle::isAlive));
        }
    }

    @Test
    void aValueThatIsNotAsPromisedEndsTheStory() {
        assertThatThrownBy(() -> new Narrator().show("table stock", "(chisel, 3)", "(chisel, 8)"))
                .hasMessage("table stock should be (chisel, 8), but is (chisel, 3)");
    }
}
