package dev.tenon.system.faults.bank;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Executors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where each instance has the other make a credit or only read, over HTTP, as a participant in its transaction. */
final class CreditEndpoint {
    private static final Logger LOG = LoggerFactory.getLogger(CreditEndpoint.class);
    private static final String XID = "Tenon-Xid";
    private static final int DONE = 204;
    private static final int FAILED = 500;

    private final InstanceSettings settings;
    private final Tenon tenon;
    private final Credits credits;
    private final PlainReads plainReads;
    private final HttpClient client = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    CreditEndpoint(InstanceSettings settings, Tenon tenon, Credits credits, PlainReads plainReads) {
        this.settings = settings;
        this.tenon = tenon;
        this.credits = credits;
        this.plainReads = plainReads;
    }

    void open() throws IOException {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), settings.port()), 0);
        server.createContext("/", this::credit);
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
    }

    /** Gives up sooner than most faults end, so that participants turn up after the rollback. */
    void askOtherInstance(Transfer transfer, Xid xid) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("http://" + settings.otherInstance() + "/" + transfer.id()))
                .header(XID, xid.toString())
                .timeout(Duration.ofSeconds(1))
                .POST(HttpRequest.BodyPublishers.noBody())
                .build();
        if (client.send(request, HttpResponse.BodyHandlers.discarding()).statusCode() != DONE) {
            throw new IOException("The other instance did not do its part.");
        }
    }

    private void credit(HttpExchange exchange) throws IOException {
        Transfer transfer = Transfer.of(
                settings.seed(),
                Long.parseLong(exchange.getRequestURI().getPath().substring(1)));
        int status = DONE;
        try {
            tenon.join(Xid.parse(exchange.getRequestHeaders().getFirst(XID)), () -> {
                if (transfer.consults()) {
                    plainReads.consult(transfer);
                } else {
                    credits.make(transfer);
                }
            });
        } catch (SQLException | RuntimeException e) {
            LOG.info("Did not take part in transfer {}: {}", transfer.id(), e.toString());
            status = FAILED;
        }
        try (exchange) {
            exchange.sendResponseHeaders(status, -1);
        }
    }
}
