package dev.tenon.spring.internal;

import dev.tenon.server.TenonServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.util.FileSystemUtils;

/** The coordinator that {@code tenon.embedded.enabled} runs. */
final class EmbeddedCoordinator implements AutoCloseable {
    private final @Nullable Path temporary;
    private final TenonServer server;

    EmbeddedCoordinator(TenonProperties.Embedded settings) throws IOException {
        TenonServer.Builder builder = TenonServer.builder();
        SetupException.apply("tenon.embedded.listen", settings.listen(), builder::listen);
        Path given = settings.dataDirectory();
        Path directory = given == null ? Files.createTempDirectory("tenon-") : given;
        temporary = given == null ? directory : null;
        try {
            server = builder.dataDirectory(directory).start();
        } catch (IllegalStateException | IllegalArgumentException e) {
            FileSystemUtils.deleteRecursively(temporary);
            throw new SetupException(
                    "The embedded Tenon coordinator could not start: " + e.getMessage(),
                    "Check tenon.embedded.listen and tenon.embedded.data-directory.",
                    e);
        }
        LoggerFactory.getLogger(EmbeddedCoordinator.class)
                .info("An embedded coordinator, for development and tests, listens on {}.", server.address());
    }

    String address() {
        return server.address();
    }

    @Override
    public void close() throws IOException {
        server.close();
        FileSystemUtils.deleteRecursively(temporary);
    }
}
