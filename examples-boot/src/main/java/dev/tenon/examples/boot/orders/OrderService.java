package dev.tenon.examples.boot.orders;

import dev.tenon.spring.GlobalTransactional;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Service;
import org.springframework.web.client.RestClient;

/** The annotation is all that it knows of Tenon. */
@Service
class OrderService {
    private final OrderMapper orders;
    private final RocketMQTemplate events;
    private final RestClient stock;

    OrderService(
            OrderMapper orders,
            RocketMQTemplate events,
            RestClient.Builder http,
            @Value("${stock.url}") String stockUrl) {
        this.orders = orders;
        this.events = events;
        stock = http.baseUrl(stockUrl).build();
    }

    @GlobalTransactional(name = "place-order", businessKey = "#id", timeout = "${orders.timeout}")
    public void place(long id, String sku, int quantity) {
        orders.insert(id, sku, quantity);
        events.syncSend("order-placed", Long.toString(id));
        stock.post()
                .uri("/stock/{sku}/reserve?quantity={quantity}", sku, quantity)
                .retrieve()
                .toBodilessEntity();
    }
}
