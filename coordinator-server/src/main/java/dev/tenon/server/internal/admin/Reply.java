package dev.tenon.server.internal.admin;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;

/** An HTTP response. */
record Reply(int status, String contentType, Map<String, String> headers, Body body) {
    /** Runs on a worker thread. Until it has written something, it may still fail with a {@link Refusal}. */
    interface Body {
        void writeTo(OutputStream out) throws IOException;
    }

    record Bytes(ByteString bytes) implements Body {
        @Override
        public void writeTo(OutputStream out) throws IOException {
            bytes.writeTo(out);
        }
    }

    static Reply text(String contentType, String text) {
        return new Reply(200, contentType, Map.of(), new Bytes(ByteString.copyFromUtf8(text)));
    }

    static Reply json(Object view) {
        return text("application/json", Json.GSON.toJson(view) + "\n");
    }

    static Reply done(String message) {
        return json(new Json.Done(message));
    }

    static Reply problem(int status, String message, Map<String, String> headers) {
        Reply json = json(new Json.Problem(message));
        return new Reply(status, json.contentType(), headers, json.body());
    }

    static Reply of(Refusal refusal) {
        return problem(
                refusal.status,
                String.valueOf(refusal.getMessage()),
                refusal.status == Refusal.UNAUTHENTICATED ? Map.of("WWW-Authenticate", "Bearer") : Map.of());
    }
}
