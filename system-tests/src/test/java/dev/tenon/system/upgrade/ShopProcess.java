package dev.tenon.system.upgrade;

import dev.tenon.testkit.ChildProcess;
import java.util.List;

/** A running {@link ShopApplication}. */
final class ShopProcess implements AutoCloseable {
    private final ChildProcess process;
    private int orders;

    ShopProcess(TenonBuild build, MixedReleaseCluster members, ShopServers backends) {
        process = build.jvm(ShopApplication.class.getName())
                .property("jdk.net.hosts.file", members.hostsFile())
                .property("org.slf4j.simpleLogger.log.org.apache.kafka", "error")
                .property("org.slf4j.simpleLogger.log.com.zaxxer", "error")
                .arguments(
                        MixedReleaseCluster.PEERS,
                        backends.url("%s"),
                        backends.rocketMq.nameServerAddress(),
                        backends.kafka.address())
                .start("upgrade-application-" + build.name());
    }

    /** Returns when the application has obeyed. */
    void order(String... words) {
        String number = "#" + ++orders + ".";
        process.send(number + " " + String.join(" ", words));
        process.awaitLine(ShopApplication.OBEYED + number);
    }

    /** Does the work in a transaction that it leaves undecided, and returns the xid. */
    String begin(String shop, Mode mode, String work) {
        order("begin", shop, mode.name(), work);
        String prefix = ShopApplication.BEGUN + work + " ";
        return process.awaitLine(prefix).substring(prefix.length());
    }

    /** The work whose commit has returned. */
    List<String> committed() {
        return process.output()
                .lines()
                .filter(line -> line.startsWith(ShopApplication.COMMITTED))
                .map(line -> line.substring(ShopApplication.COMMITTED.length()))
                .toList();
    }

    void awaitMoreCommits(int count) {
        int goal = committed().size() + count;
        process.await("commit " + count + " more", () -> committed().size() >= goal);
    }

    @Override
    public void close() {
        process.close();
    }
}
