package dev.tenon.testkit;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;

/** A cluster rides through the loss of one member only once the others are ready, which is later than listening. */
public final class Readiness {
    private static final int TIMEOUT_MILLIS = 5000;

    private Readiness() {}

    /** Waits until the coordinator that has this client port answers 200 at {@code /health/ready}. */
    public static void await(ChildProcess coordinator, int clientPort) {
        await(coordinator, CoordinatorProcess.adminUrl(clientPort));
    }

    public static void await(ChildProcess coordinator, String adminUrl) {
        URI probe = URI.create(adminUrl + "/health/ready");
        coordinator.await("become ready", () -> isOk(probe));
    }

    private static boolean isOk(URI probe) {
        try {
            HttpURLConnection connection = (HttpURLConnection) probe.toURL().openConnection();
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            try {
                return connection.getResponseCode() == HttpURLConnection.HTTP_OK;
            } finally {
                connection.disconnect();
            }
        } catch (IOException notListeningYet) {
            return false;
        }
    }
}
