package dev.tenon.system.faults;

import dev.tenon.server.internal.admin.AdminJson;
import dev.tenon.server.internal.admin.view.ClusterView;
import dev.tenon.testkit.Ports;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;

/** One coordinator's admin port. It follows no redirect, and every status but 200 is an {@link IOException}. */
record AdminApi(int clientPort) {
    private static final Duration READ_PATIENCE = Duration.ofSeconds(3);
    private static final Duration ACTION_PATIENCE = Duration.ofSeconds(30);
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    void requireReady() throws IOException {
        send(request("/health/ready").timeout(READ_PATIENCE));
    }

    ClusterView cluster() throws IOException {
        return get("/cluster", ClusterView.class);
    }

    <T> T get(String route, Class<T> view) throws IOException {
        return AdminJson.GSON.fromJson(send(request("/api/v1" + route).timeout(READ_PATIENCE)), view);
    }

    void post(String route, Map<String, ?> fields) throws IOException {
        send(request("/api/v1" + route)
                .timeout(ACTION_PATIENCE)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(AdminJson.GSON.toJson(fields))));
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create("http://" + Ports.HOST + ":" + (clientPort + 2) + path));
    }

    private static String send(HttpRequest.Builder request) throws IOException {
        try {
            HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
            if (response.statusCode() != 200) {
                throw new IOException("status " + response.statusCode() + ", " + response.body());
            }
            return response.body();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
