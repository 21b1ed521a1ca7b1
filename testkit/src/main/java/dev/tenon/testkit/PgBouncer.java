package dev.tenon.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A private PgBouncer in transaction mode, which gives all its clients the same few sessions. */
public final class PgBouncer implements AutoCloseable {
    private final Scratch home = new Scratch("pgbouncer");
    private final ChildProcess process;
    private final Database database;

    /** @param behind on a PostgreSQL server */
    public PgBouncer(Database behind, int sessions) {
        Path program = Programs.orSkip(() -> Programs.find(
                "pgbouncer",
                Stream.concat(Programs.searchPath(), Stream.of(Path.of("/usr/sbin"))),
                "sudo apt-get install pgbouncer"));
        int port = Ports.free();
        int serverPort = URI.create(behind.url().substring("jdbc:".length())).getPort();
        String settings = String.format(Locale.ROOT, """
                [databases]
                * = host=%1$s port=%2$d user=postgres
                [pgbouncer]
                listen_addr = %1$s
                listen_port = %3$d
                unix_socket_dir =
                auth_type = any
                pool_mode = transaction
                default_pool_size = %4$d
                ignore_startup_parameters = extra_float_digits
                """, Ports.HOST, serverPort, port, sessions);
        Path file = home.resolve("pgbouncer.ini");
        try {
            Files.writeString(file, settings);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        PostgresProgram.handOver(home.path());
        process = ChildProcess.start("pgbouncer", PostgresProgram.unprivileged(program.toString(), file.toString()));
        process.awaitPort(port);
        // This version of it does not follow prepared statements from one session to the next.
        database = behind.at(behind.url().replace(":" + serverPort + "/", ":" + port + "/"))
                .with(List.of("prepareThreshold=0"));
    }

    public Database database() {
        return database;
    }

    @Override
    public void close() {
        process.close();
        home.close();
    }
}
