package dev.tenon.examples.boot.orders;

import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Mapper;

@Mapper
interface OrderMapper {
    @Insert("INSERT INTO orders (id, sku, quantity) VALUES (#{id}, #{sku}, #{quantity})")
    void insert(long id, String sku, int quantity);
}
