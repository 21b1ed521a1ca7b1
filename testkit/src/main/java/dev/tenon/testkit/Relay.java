package dev.tenon.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** A TCP relay in front of a loopback port, which can delay or lose traffic and cut connections. */
public final class Relay implements AutoCloseable {
    public enum Direction {
        TO_SERVER,
        TO_CLIENT
    }

    private enum Treatment {
        PASS,
        HOLD,
        DROP
    }

    private final ServerSocket listener;
    private final Map<Direction, Treatment> treatments = new EnumMap<>(Direction.class);
    private final Map<Direction, Long> intercepted = new EnumMap<>(Direction.class);
    private final Set<Link> links = new HashSet<>();
    private volatile int serverPort;
    private boolean refusing;

    private Relay(InetSocketAddress listen, int serverPort) throws IOException {
        this.serverPort = serverPort;
        this.listener = new ServerSocket(listen.getPort(), 128, listen.getAddress());
    }

    public static Relay to(int serverPort) {
        return at(new InetSocketAddress(InetAddress.getLoopbackAddress(), Ports.free()), serverPort);
    }

    /** Listens on a loopback address of the caller's choice, such as 127.0.0.12. */
    public static Relay at(InetSocketAddress listen, int serverPort) {
        if (!listen.getAddress().isLoopbackAddress()) {
            throw new IllegalArgumentException("A relay listens on loopback only, not on " + listen);
        }
        try {
            Relay relay = new Relay(listen, serverPort);
            relay.inBackground(relay::accept);
            return relay;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    public String address() {
        return listener.getInetAddress().getHostAddress() + ":" + port();
    }

    /** Keeps traffic back, in order, until {@link #pass}. */
    public void hold(Direction direction) {
        treat(direction, Treatment.HOLD);
    }

    /** Loses traffic, held traffic too. The stream then has a gap, so follow with {@link #cut}. */
    public void drop(Direction direction) {
        treat(direction, Treatment.DROP);
    }

    public void pass(Direction direction) {
        treat(direction, Treatment.PASS);
    }

    /** Bytes held or dropped since that treatment began; a test waits on this to know that a request or reply left. */
    public synchronized long intercepted(Direction direction) {
        return intercepted.getOrDefault(direction, 0L);
    }

    /** Closes every connection, losing what was held. New connections are accepted. */
    public synchronized void cut() {
        List.copyOf(links).forEach(Link::close);
    }

    /** Cuts every connection, and each new one until {@link #heal}. */
    public synchronized void refuse() {
        refusing = true;
        cut();
    }

    /** Accepts connections and passes traffic both ways. */
    public synchronized void heal() {
        refusing = false;
        pass(Direction.TO_SERVER);
        pass(Direction.TO_CLIENT);
    }

    /** Sends new connections to another loopback port. */
    public void redirect(int serverPort) {
        this.serverPort = serverPort;
    }

    @Override
    public void close() {
        closeQuietly(listener);
        refuse();
    }

    private synchronized void treat(Direction direction, Treatment treatment) {
        treatments.put(direction, treatment);
        intercepted.remove(direction);
        notifyAll();
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                link(listener.accept());
            } catch (IOException closedOrServerDown) {
                // The client sees its connection close, as it would with no relay between.
            }
        }
    }

    private synchronized void link(Socket client) throws IOException {
        if (refusing) {
            client.close();
            return;
        }
        Socket server;
        try {
            server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
        } catch (IOException serverDown) {
            client.close();
            throw serverDown;
        }
        Link link = new Link(client, server);
        links.add(link);
        inBackground(() -> link.pump(client, server, Direction.TO_SERVER));
        inBackground(() -> link.pump(server, client, Direction.TO_CLIENT));
    }

    /** Blocks while the direction is held, then says whether the bytes go on. */
    private synchronized boolean admit(Link link, Direction direction, int bytes) throws InterruptedException {
        if (treatments.getOrDefault(direction, Treatment.PASS) != Treatment.PASS) {
            intercepted.merge(direction, (long) bytes, Long::sum);
        }
        while (treatments.get(direction) == Treatment.HOLD && links.contains(link)) {
            wait();
        }
        return treatments.get(direction) != Treatment.DROP;
    }

    private void inBackground(Runnable task) {
        Thread thread = new Thread(task, "relay-" + port());
        thread.setDaemon(true);
        thread.start();
    }

    private static void closeQuietly(AutoCloseable socket) {
        try {
            socket.close();
        } catch (Exception alreadyBroken) {
            // Closed is all that was wanted.
        }
    }

    private final class Link {
        private final Socket client;
        private final Socket server;
        private final AtomicInteger openDirections = new AtomicInteger(2);

        Link(Socket client, Socket server) {
            this.client = client;
            this.server = server;
        }

        void pump(Socket from, Socket to, Direction direction) {
            byte[] buffer = new byte[16 * 1024];
            try {
                to.setTcpNoDelay(true);
                for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
                    if (admit(this, direction, count)) {
                        to.getOutputStream().write(buffer, 0, count);
                    }
                }
                // The end of the stream is traffic too: the other side must not learn of it through a hold.
                admit(this, direction, 0);
                to.shutdownOutput();
                if (openDirections.decrementAndGet() == 0) {
                    close();
                }
            } catch (IOException | InterruptedException broken) {
                close();
            }
        }

        void close() {
            synchronized (Relay.this) {
                closeQuietly(client);
                closeQuietly(server);
                links.remove(this);
                Relay.this.notifyAll();
            }
        }
    }
}
