package dev.tenon.spring.internal.http;

import dev.tenon.proto.internal.ScopedLock;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps whatever would send a response until {@link #release}. After that it passes all through, so streams work. */
final class HeldResponse extends HttpServletResponseWrapper {
    private interface HeldWrite {
        void send() throws IOException;
    }

    private final ScopedLock lock = new ScopedLock();
    private final List<HeldWrite> held = new ArrayList<>();
    private boolean released;
    private @Nullable ServletOutputStream stream;
    private @Nullable PrintWriter writer;

    HeldResponse(HttpServletResponse response) {
        super(response);
    }

    void release() throws IOException {
        lock.lock();
        try {
            released = true;
            for (HeldWrite write : held) {
                write.send();
            }
        } finally {
            held.clear();
            lock.unlock();
        }
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        if (stream == null) {
            stream = new HeldStream(super.getOutputStream());
        }
        return stream;
    }

    @Override
    @SuppressWarnings("DefaultCharset") // It wraps a Writer, so it encodes nothing.
    public PrintWriter getWriter() throws IOException {
        if (writer == null) {
            writer = new PrintWriter(new HeldWriter(super.getWriter()));
        }
        return writer;
    }

    @Override
    public void flushBuffer() throws IOException {
        hold(super::flushBuffer);
    }

    @Override
    public void sendRedirect(String location) throws IOException {
        resetBuffer();
        setStatus(SC_FOUND);
        hold(() -> super.sendRedirect(location));
    }

    @Override
    public void sendError(int status) throws IOException {
        resetBuffer();
        setStatus(status);
        hold(() -> super.sendError(status));
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        resetBuffer();
        setStatus(status);
        hold(() -> super.sendError(status, message));
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        forget();
    }

    @Override
    public void reset() {
        super.reset();
        forget();
        stream = null;
        writer = null;
    }

    private void forget() {
        try (ScopedLock locked = lock.acquire()) {
            held.clear();
        }
    }

    private void hold(HeldWrite write) throws IOException {
        try (ScopedLock locked = lock.acquire()) {
            if (released) {
                write.send();
            } else {
                held.add(write);
            }
        }
    }

    private final class HeldStream extends ServletOutputStream {
        private final ServletOutputStream out;

        HeldStream(ServletOutputStream out) {
            this.out = out;
        }

        @Override
        public void write(int value) throws IOException {
            hold(() -> out.write(value));
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            byte[] copy = Arrays.copyOfRange(bytes, offset, offset + length);
            hold(() -> out.write(copy));
        }

        @Override
        public void flush() throws IOException {
            hold(out::flush);
        }

        @Override
        public void close() throws IOException {
            hold(out::close);
        }

        @Override
        public boolean isReady() {
            return out.isReady();
        }

        @Override
        public void setWriteListener(WriteListener listener) {
            out.setWriteListener(listener);
        }
    }

    private final class HeldWriter extends Writer {
        private final Writer out;

        HeldWriter(Writer out) {
            this.out = out;
        }

        @Override
        public void write(char[] chars, int offset, int length) throws IOException {
            String copy = new String(chars, offset, length);
            hold(() -> out.write(copy));
        }

        @Override
        public void flush() throws IOException {
            hold(out::flush);
        }

        @Override
        public void close() throws IOException {
            hold(out::close);
        }
    }
}
