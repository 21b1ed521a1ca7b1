package dev.tenon.server.cli;

import dev.tenon.proto.internal.Address;
import dev.tenon.server.internal.Node;
import dev.tenon.server.internal.config.ServerSettings;
import dev.tenon.server.internal.config.StartupException;
import dev.tenon.server.internal.config.Tls;
import dev.tenon.server.internal.config.Token;
import dev.tenon.server.internal.core.Limits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(name = "server", description = "Run a coordinator until it is stopped.", sortOptions = false)
final class ServerCommand implements Callable<Integer> {
    @Option(names = "--data", paramLabel = "DIR", description = "Where its data lives. Default: ${DEFAULT-VALUE}")
    Path data = Path.of("tenon-data");

    @Option(names = "--listen", paramLabel = "HOST:PORT", description = "For clients. Default: ${DEFAULT-VALUE}")
    Address listen = new Address("127.0.0.1", Address.DEFAULT_PORT);

    @Option(
            names = "--peers",
            paramLabel = "HOST:PORT,...",
            description = "Every member's client address, this one's included. Members also use the next port up.")
    @Nullable
    String peers;

    @Option(
            names = "--advertise",
            paramLabel = "HOST:PORT",
            description = "Which of --peers this is. Default: --listen")
    @Nullable
    Address advertise;

    @Option(
            names = "--client-token-file",
            paramLabel = "FILE",
            description = "The token that clients must present. TENON_CLIENT_TOKEN may hold it instead.")
    @Nullable
    Path clientTokenFile;

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "This node's certificate chain, in PEM form.")
    @Nullable
    Path tlsCertificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its key, in PEM form (PKCS #8).")
    @Nullable
    Path tlsKey;

    @Option(
            names = "--tls-peer-ca",
            paramLabel = "FILE",
            description = "The authority that signs members' certificates. Turns on mutual TLS between them.")
    @Nullable
    Path tlsPeerAuthority;

    @Option(names = "--insecure", description = "Allow listening beyond loopback without authentication.")
    boolean insecure;

    @Option(
            names = "--outcome-retention",
            paramLabel = "TIME",
            description = "How long past its deadline a transaction's outcome is kept. Default: 1h")
    @Nullable
    Duration outcomeRetention;

    @Option(names = "--max-timeout", paramLabel = "TIME", description = "The longest timeout allowed. Default: 1h")
    @Nullable
    Duration maxTimeout;

    @Option(names = "--limit", paramLabel = "NAME=N", split = ",", description = "Change a limit; see docs/cluster.md.")
    Map<String, Integer> limits = new LinkedHashMap<>();

    @Override
    public Integer call() {
        Node node = Node.start(settings());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            node.close();
            // A stop that was asked for is a success, not death by signal.
            Runtime.getRuntime().halt(node.failure().isDone() ? ExitCode.SOFTWARE : ExitCode.OK);
        }));
        System.out.println("Tenon is listening on " + node.address());
        Throwable failure = node.failure().join();
        LoggerFactory.getLogger(ServerCommand.class).error("The coordinator cannot go on.", failure);
        System.err.println("The coordinator has stopped. " + Node.describe(failure));
        return ExitCode.SOFTWARE;
    }

    private ServerSettings settings() {
        return new ServerSettings(
                data,
                listen,
                advertise == null ? listen : advertise,
                peers == null ? List.of() : Address.parseAll(peers),
                limits(),
                token(clientTokenFile, "TENON_CLIENT_TOKEN"),
                tls(),
                insecure);
    }

    private Limits limits() {
        Limits result = Limits.DEFAULTS;
        for (Map.Entry<String, Integer> limit : limits.entrySet()) {
            result = result.with(Limits.Limit.parse(limit.getKey()), limit.getValue());
        }
        result = maxTimeout == null ? result : result.withMaxTimeout(maxTimeout);
        return outcomeRetention == null ? result : result.withOutcomeRetention(outcomeRetention);
    }

    /** No flag takes a token itself, as any user of the machine can read a command line. */
    private static @Nullable Token token(@Nullable Path file, String variable) {
        if (file != null) {
            return Token.read(file);
        }
        String text = System.getenv(variable);
        return text == null ? null : new Token(text, variable);
    }

    private @Nullable Tls tls() {
        if (tlsCertificate != null && tlsKey != null) {
            return new Tls(tlsCertificate, tlsKey, tlsPeerAuthority);
        }
        if (tlsCertificate != null || tlsKey != null || tlsPeerAuthority != null) {
            throw new StartupException("TLS needs both --tls-cert and --tls-key.");
        }
        return null;
    }
}
