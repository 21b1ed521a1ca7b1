package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.server.TenonServer;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.CoordinatorProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StartupTest {
    @TempDir
    Path data;

    @Test
    void aBusyPortOrALockedDirectoryIsOneLineAndSigtermIsACleanStop() {
        try (CoordinatorProcess first = CoordinatorProcess.start()) {
            assertThat(refusal(CoordinatorLauncher.command(data, first.address())))
                    .contains("Cannot listen on", first.address());
            assertThat(refusal(CoordinatorLauncher.command(first.dataDirectory(), CoordinatorLauncher.freeAddress())))
                    .contains("locked by another coordinator");

            assertThat(first.process().terminate()).isZero();
            assertThat(first.process().output()).doesNotContain("Exception", "WARN", "ERROR");
        }
    }

    @Test
    void aNewerDataFormatIsOneLineAndIsLeftAlone() throws IOException {
        Files.writeString(data.resolve("node.properties"), "format=99\n");

        assertThat(refusal(CoordinatorLauncher.command(data, CoordinatorLauncher.freeAddress())))
                .contains("99");

        assertThat(data.resolve("node.properties")).hasContent("format=99");
        assertThat(data.resolve("raft")).doesNotExist();
    }

    @Test
    void aDirectoryThatHoldsOtherFilesIsLeftAlone() throws IOException {
        Files.createDirectory(data.resolve("state"));

        assertThatThrownBy(() -> TenonServer.builder()
                        .dataDirectory(data)
                        .listen("127.0.0.1:0")
                        .start())
                .hasMessageContaining("holds other files");

        assertThat(data.resolve("state")).exists();
    }

    private static String refusal(ChildJvm command) {
        try (ChildProcess process = command.start("refused")) {
            assertThat(process.awaitExit()).isOne();
            assertThat(process.output().lines()).hasSize(1);
            return process.output();
        }
    }
}
