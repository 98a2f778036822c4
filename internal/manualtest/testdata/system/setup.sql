COPY crimes FROM 'crimes.csv' (create, key 'id');
