COPY orders FROM 'orders.csv' (create, key 'id');
