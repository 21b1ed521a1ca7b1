package dev.tenon.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Calls a teller in another service. Both ends speak only as much HTTP/1.1 as that takes, with a kept connection for each
 * calling thread and a server thread for each connection, so that little but the coordination is measured.
 */
final class HttpTeller implements Transfers.Teller {
    private static final String XID_HEADER = "Xid: ";
    private static final String DONE = "HTTP/1.1 204 No Content";
    private static final String FAILED = "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0";

    private final Owner owner;
    private final Coordination caller;
    private final Coordination callee;
    private final Transfers.Teller teller;
    private final ServerSocket server;
    private final ExecutorService serverThreads = Executors.newCachedThreadPool();
    private final Queue<Link> idle = new ConcurrentLinkedQueue<>();

    /** One end of a connection, for messages that have no body. */
    private static final class Link {
        private final BufferedReader in;
        private final OutputStream out;

        Link(Socket socket) throws IOException {
            socket.setTcpNoDelay(true);
            in = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
            out = socket.getOutputStream();
        }

        void send(String head) throws IOException {
            out.write((head + "\r\n\r\n").getBytes(US_ASCII));
        }

        List<String> receive() throws IOException {
            List<String> head = new ArrayList<>();
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                if (line.isEmpty()) {
                    return head;
                }
                head.add(line);
            }
            throw new EOFException();
        }
    }

    HttpTeller(Owner owner, Coordination caller, Coordination callee, Transfers.Teller teller) throws IOException {
        this.owner = owner;
        this.caller = caller;
        this.callee = callee;
        this.teller = teller;
        server = owner.own(new ServerSocket(0, 0, InetAddress.getLoopbackAddress()));
        owner.own(serverThreads::shutdown);
    }

    @Override
    public void add(int id, long amount) throws IOException {
        Link link = idle.poll();
        if (link == null) {
            link = connect();
        }
        link.send("POST /accounts/" + id + "/" + amount + " HTTP/1.1\r\n" + XID_HEADER + caller.xid()
                + "\r\nHost: localhost\r\nContent-Length: 0");
        String status = link.receive().get(0);
        idle.add(link);
        if (!status.equals(DONE)) {
            throw new IOException("The other service answered " + status);
        }
    }

    private synchronized Link connect() throws IOException {
        Link link = new Link(owner.own(new Socket(server.getInetAddress(), server.getLocalPort())));
        Link accepted = new Link(owner.own(server.accept()));
        serverThreads.execute(() -> serve(accepted));
        return link;
    }

    private void serve(Link link) {
        try {
            while (true) {
                link.send(answer(link.receive()));
            }
        } catch (IOException closed) {
            // The application has ended.
        }
    }

    private String answer(List<String> request) {
        String[] path = request.get(0).split(" ", -1)[1].split("/", -1);
        try {
            callee.join(
                    request.get(1).substring(XID_HEADER.length()),
                    () -> teller.add(Integer.parseInt(path[2]), Long.parseLong(path[3])));
            return DONE;
        } catch (Exception e) {
            return FAILED;
        }
    }
}
