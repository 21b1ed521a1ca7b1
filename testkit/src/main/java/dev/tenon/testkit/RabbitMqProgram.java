package dev.tenon.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The commands of one RabbitMQ node that keeps all its files in one directory, and listens only on loopback. */
public final class RabbitMqProgram {
    private static final String INSTALL = "sudo apt-get install rabbitmq-server";
    private static final String NODE = "rabbit@localhost";

    /** Where another installation is, such as one from conda-forge. */
    private static final Path PREFIX = Path.of(System.getProperty("tenon.rabbitmqPrefix", "/usr"));

    private final Path scripts = findScripts();
    private final int epmdPort = Ports.free();
    private final int distributionPort = Ports.free();
    private final int controlPort = Ports.free();
    private final Path home;

    /** @param settings lines of {@code rabbitmq.conf} */
    public RabbitMqProgram(Path home, int port, List<String> settings) {
        this.home = home;
        List<String> lines = new ArrayList<>(settings);
        lines.add("listeners.tcp.1 = " + Ports.HOST + ":" + port);
        try {
            Files.write(home.resolve("rabbitmq.conf"), lines);
            Files.writeString(home.resolve("plugins"), "[].\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Skips the calling test if the server is not installed. With {@code CI=true} that is a failure. */
    public static void assumeInstalled() {
        var unused = findScripts();
    }

    /** The scripts on Debian's PATH would switch to the system's user and directories. */
    private static Path findScripts() {
        Stream<Path> places = Stream.of("bin", "sbin").map(PREFIX.resolve("lib/rabbitmq")::resolve);
        return Programs.orSkip(() -> Programs.find("rabbitmq-server", places, INSTALL))
                .resolveSibling("");
    }

    /** Erlang's name server. Left to itself, the node would start one that outlives it. */
    public List<String> epmd() {
        return command("epmd", "-address", Ports.HOST, "-port", Integer.toString(epmdPort));
    }

    public int epmdPort() {
        return epmdPort;
    }

    public List<String> server() {
        return command(
                // The script then becomes the server, so signals reach the server itself.
                "RABBITMQ_ALLOW_INPUT=true",
                // A node that is named from the start skips a check that listens on every interface.
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -sname " + NODE + " -kernel inet_dist_listen_min "
                        + distributionPort + " -kernel inet_dist_listen_max " + distributionPort,
                // Unbound, so that several nodes do not crowd onto the first core.
                "RABBITMQ_SCHEDULER_BIND_TYPE=u",
                "RABBITMQ_MAX_NUMBER_OF_PROCESSES=65536",
                scripts.resolve("rabbitmq-server").toString());
    }

    /** Runs {@code rabbitmqctl}, which takes about a second. */
    public synchronized void control(String... arguments) {
        List<String> command = command(
                "RABBITMQ_CTL_DIST_PORT_MIN=" + controlPort,
                "RABBITMQ_CTL_DIST_PORT_MAX=" + controlPort,
                scripts.resolve("rabbitmqctl").toString());
        command.addAll(List.of(arguments));
        Commands.run(command);
    }

    private List<String> command(String... rest) {
        List<String> command = new ArrayList<>(List.of(
                "env",
                "PATH=" + PREFIX.resolve("bin") + ":" + System.getenv("PATH"),
                "HOME=" + home,
                "LC_ALL=C.UTF-8",
                "ERL_EPMD_ADDRESS=" + Ports.HOST,
                "ERL_EPMD_PORT=" + epmdPort,
                "ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
                "ERL_CRASH_DUMP_SECONDS=0",
                "RABBITMQ_NODENAME=" + NODE,
                "RABBITMQ_DIST_PORT=" + distributionPort,
                "RABBITMQ_CONF_ENV_FILE=" + home.resolve("none"),
                "RABBITMQ_CONFIG_FILE=" + home.resolve("rabbitmq.conf"),
                "RABBITMQ_ADVANCED_CONFIG_FILE=" + home.resolve("advanced.config"),
                "RABBITMQ_ENABLED_PLUGINS_FILE=" + home.resolve("plugins"),
                "RABBITMQ_MNESIA_BASE=" + home.resolve("data"),
                "RABBITMQ_LOG_BASE=" + home.resolve("log"),
                "RABBITMQ_LOGS=-"));
        command.addAll(List.of(rest));
        return command;
    }
}
