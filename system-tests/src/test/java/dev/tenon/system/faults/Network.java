package dev.tenon.system.faults;

import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Relay;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/**
 * A relay for each pair of processes that talk, so that any link can fail alone.
 *
 * <p>All processes must know a coordinator by one address, yet each has to reach it over its own relay. So coordinators
 * go by name, and each process has a hosts file that gives those names loopback addresses of its own.
 */
final class Network implements AutoCloseable {
    /** The source of a link that every client of a server shares. */
    static final String ANYONE = "anyone";

    record Link(String from, String to, Relay relay) {}

    private final List<Link> links = new CopyOnWriteArrayList<>();
    private final Path directory;
    private int subnets;

    Network(Path directory) {
        this.directory = directory;
    }

    Relay connect(String from, String to, int port) {
        Relay relay = Relay.to(port);
        links.add(new Link(from, to, relay));
        return relay;
    }

    /** For a server that advertises another host than it listens on, but the same port. */
    void connectAt(String host, String from, String to, int port) {
        links.add(new Link(from, to, Relay.at(new InetSocketAddress(host, port), port)));
    }

    /** Links a process to one port of each named host, and returns its value for {@code jdk.net.hosts.file}. */
    synchronized Path connectByName(String from, List<String> hosts, List<Integer> ports) {
        subnets++;
        List<String> lines = new ArrayList<>(List.of(Ports.HOST + " localhost " + ownHostName()));
        for (int i = 0; i < hosts.size(); i++) {
            String host = hosts.get(i);
            String address = host.equals(from) ? Ports.HOST : "127.0." + subnets + "." + (i + 1);
            lines.add(address + " " + host);
            if (!host.equals(from)) {
                connectAt(address, from, host, ports.get(i));
            }
        }
        try {
            return Files.write(directory.resolve(from + ".hosts"), lines);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<Relay> relays(Predicate<Link> wanted) {
        List<Relay> relays = links.stream().filter(wanted).map(Link::relay).toList();
        if (relays.isEmpty()) {
            throw new IllegalArgumentException("No link matches, so the fault would do nothing.");
        }
        return relays;
    }

    @Override
    public void close() {
        links.forEach(link -> link.relay().close());
    }

    /** Libraries look it up. Read from the kernel, as {@code InetAddress} might ask a name server. */
    private static String ownHostName() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
        } catch (IOException e) {
            throw new UncheckedIOException("Fault runs need Linux.", e);
        }
    }
}
