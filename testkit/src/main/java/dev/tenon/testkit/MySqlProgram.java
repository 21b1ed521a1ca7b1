package dev.tenon.testkit;

import dev.tenon.testkit.Engine.Durability;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** MySQL and MariaDB, which are run in nearly the same way. */
final class MySqlProgram implements ServerProgram {
    private static final String INSTALL_MARIADB = "sudo apt-get install mariadb-server";

    private final Engine engine;
    private final Path server;
    private final List<String> setUp;
    private final List<String> ownOptions;

    private MySqlProgram(Engine engine, Path server, List<String> setUp, List<String> ownOptions) {
        this.engine = engine;
        this.server = server;
        this.setUp = setUp;
        this.ownOptions = ownOptions;
    }

    static MySqlProgram mariaDb() {
        Path server = Programs.find(
                "mariadbd", Stream.concat(Programs.searchPath(), Stream.of(Path.of("/usr/sbin"))), INSTALL_MARIADB);
        Path installer = Programs.find("mariadb-install-db", Programs.searchPath(), INSTALL_MARIADB);
        String log = "--innodb-log-file-size=32M";
        return new MySqlProgram(
                Engine.MARIADB,
                server,
                List.of(
                        installer.toString(),
                        "--no-defaults",
                        "--auth-root-authentication-method=normal",
                        "--skip-test-db",
                        log),
                List.of(log));
    }

    /** Not looked for on the PATH, where {@code mysqld} is often MariaDB. */
    static MySqlProgram mySql(String folder, String condaPackage) {
        Path prefix = Directories.cache().resolve(folder);
        Path server = Programs.find(
                "mysqld",
                Stream.of(prefix.resolve("bin")),
                "micromamba create -y -p " + prefix + " -c conda-forge " + condaPackage);
        String log = "--innodb-redo-log-capacity=64M";
        return new MySqlProgram(
                Engine.MYSQL,
                server,
                List.of(server.toString(), "--no-defaults", "--initialize-insecure", log),
                List.of(log, "--mysqlx=OFF", "--skip-log-bin", "--tls-version=", "--performance-schema=OFF"));
    }

    @Override
    public Engine engine() {
        return engine;
    }

    @Override
    public void initialize(Path home) {
        DataTemplate.fill(home.resolve("data"), server, data -> withData(setUp, data));
    }

    @Override
    public List<String> command(Path home, int port, Durability durability) {
        List<String> command = withData(List.of(server.toString(), "--no-defaults"), home.resolve("data"));
        command.addAll(ownOptions);
        command.addAll(List.of(
                "--bind-address=" + Ports.HOST,
                "--port=" + port,
                "--socket=" + home.resolve("socket"),
                "--pid-file=" + home.resolve("pid"),
                "--tmpdir=" + home,
                "--character-set-server=utf8mb4",
                "--max-connections=500",
                // 2 writes the log at each commit but does not sync it.
                "--innodb-flush-log-at-trx-commit=" + (durability == Durability.ON ? 1 : 2)));
        if (durability == Durability.OFF) {
            command.addAll(List.of("--innodb-doublewrite=OFF", "--innodb-flush-method=nosync"));
        }
        return command;
    }

    private static List<String> withData(List<String> start, Path data) {
        List<String> command = new ArrayList<>(start);
        command.add("--datadir=" + data);
        if (Programs.runningAsRoot()) {
            command.add("--user=root");
        }
        return command;
    }

    @Override
    public String url(int port, String database) {
        String scheme = engine == Engine.MYSQL ? "mysql" : "mariadb";
        return "jdbc:" + scheme + "://" + Ports.HOST + ":" + port + "/" + database + "?user=root";
    }

    @Override
    public String systemDatabase() {
        return "mysql";
    }

    @Override
    public List<String> createStatements(String database) {
        return List.of("CREATE DATABASE " + database);
    }

    @Override
    public void drop(Database system, Database database) {
        // The time limit turns a transaction that a test left open into an error rather than a hang.
        system.execute("SET lock_wait_timeout = 60, foreign_key_checks = 0", "DROP DATABASE " + database.name());
    }
}
