package dev.tenon.testkit;

import dev.tenon.testkit.Engine.Durability;
import java.nio.file.Path;
import java.util.List;
import org.h2.tools.Server;

/** H2 as a TCP server, for databases that several processes share or that outlive a process. */
final class H2Program implements ServerProgram {
    // H2 waits only two seconds for a row lock by default, which a busy machine exceeds.
    private static final String SETTINGS = ";DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=30000;USER=sa";

    static Database inMemory() {
        String name = Database.freshName();
        return new Database(Engine.H2, name, "jdbc:h2:mem:" + name + SETTINGS, H2Program::shutDown);
    }

    private static void shutDown(Database database) {
        database.execute("SHUTDOWN");
    }

    @Override
    public Engine engine() {
        return Engine.H2;
    }

    @Override
    public void initialize(Path home) {
        // H2 makes each database's file at the first connection.
    }

    /** H2 has no setting that syncs each commit, so durability makes no difference. */
    @Override
    public List<String> command(Path home, int port, Durability durability) {
        return ChildJvm.of(Server.class)
                .property("h2.bindAddress", Ports.HOST)
                .arguments("-tcp", "-tcpPort", Integer.toString(port), "-ifNotExists")
                .arguments("-baseDir", home.resolve("data").toString())
                .command();
    }

    @Override
    public String url(int port, String database) {
        return "jdbc:h2:tcp://" + Ports.HOST + ":" + port + "/" + database + SETTINGS + ";WRITE_DELAY=0";
    }

    @Override
    public String systemDatabase() {
        return "mem:system";
    }

    @Override
    public List<String> createStatements(String database) {
        return List.of();
    }

    @Override
    public void drop(Database system, Database database) {
        shutDown(database);
    }
}
